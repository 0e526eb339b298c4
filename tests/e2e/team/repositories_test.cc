// A team's rules for the repositories whose remote matches.
#include "tests/e2e/team/team_fixture.h"

namespace safehouse::test {
namespace {

constexpr const char* kLocksBilling =
    "[[repository]]\nremote = 'example.com/acme/billing'\nfiles.read = ['~/sdk']\n"
    "locked.files.deny = ['./customers']\n";
constexpr const char* kMakeBilling = R"(mkdir -p ~/work/billing/{customers,sub} && cd ~/work/billing
    printf closed > customers/c && printf open > o && git init -q
    git remote add origin https://example.com/acme/billing)";

TEST_F(TeamTest, RulesForARepositoryFollowTheRemoteThatWasPinned) {
  Sign(1,
       "[[repository]]\nremote = 'example.com/acme/app'\nlocked.files.deny = ['~/vault']\n"
       "[[repository]]\nremote = 'example.com/acme/sdk'\nfiles.read = ['~/sdk']\n");
  Join();
  world.Setup("git init -q && git remote add origin git@example.com:acme/app.git");
  EXPECT_EQ(Readable(), "sdk");
  world.Setup(
      "git remote set-url origin https://example.com/acme/sdk && git init -q nested && "
      "git -C nested remote add origin https://example.com/acme/sdk");
  EXPECT_EQ(Readable(), "sdk");
  EXPECT_TRUE(Refused(world.Confined("cat ~/sdk/a"), kDeniedErrno));
  EXPECT_TRUE(Refused(world.Host("cd nested && safehouse run -- cat ~/sdk/a"), kDeniedErrno));
  EXPECT_THAT(world.Setup("safehouse policy approve --yes"),
              HasSubstr("https://example.com/acme/sdk"));
  EXPECT_EQ(world.Confined("cat ~/sdk/a").out, "sdk");
}

TEST_F(TeamTest, LocksHoldFromAnywhereInARepository) {
  world.Setup(
      Cat(kMakeBilling, "\ngit commit -qm first --allow-empty; git worktree add -q ../tree"));
  const auto in_billing = [&](const std::string& script) {
    return world.Host("cd ~/work/billing; " + script);
  };
  const Strings routes{
      "cd sub; safehouse run --add-dirs .. -- cat ../customers/c ../o",
      "safehouse run --workdir= --add-dirs . -- cat customers/c o",
      "cd ~/sdk; safehouse run --add-dirs-ro ~/work/billing -- cat ~/work/billing/{customers/c,o}",
      "cd ../tree; safehouse run -- cat ../billing/{customers/c,o}"};
  for (const std::string& route : routes) EXPECT_EQ(in_billing(route).out, "closedopen") << route;
  Sign(1, "locked.files.deny = ['./customers']\n");
  Join();
  for (int version = 1; version <= 2; ++version) {
    if (version == 2) Sign(version, kLocksBilling);
    world.Setup("safehouse team sync");
    for (const std::string& route : routes) EXPECT_EQ(in_billing(route).out, "open") << route;
    EXPECT_THAT(in_billing("cd customers; safehouse run -- cat c").err,
                HasSubstr("forbidden by team acme"));
  }
  EXPECT_TRUE(Refused(in_billing("cd sub; safehouse run -- cat ~/sdk/a"), kDeniedErrno))
      << "it only restricts";
  EXPECT_EQ(in_billing("safehouse run -- cat ~/sdk/a").out, "sdk");
  EXPECT_EQ(in_billing("git init -q sub; " + routes[0]).out, "open");
  EXPECT_EQ(in_billing("rm -rf .git; " + routes[0]).out, "open");
}

TEST_F(TeamTest, LocksReachARepositoryBelowAGrant) {
  world.Setup(kMakeBilling);
  world.Write("~/above.toml", "files.read = ['~/work']");
  world.Write("~/pattern.toml", "files.read = ['~/wo*']");
  const Strings routes{"--workdir ~/work",      "--add-dirs ~/work",       "--add-dirs-ro ~",
                       "--policy ~/above.toml", "--policy ~/pattern.toml", "--enable wide-read"};
  const auto read = [&](const std::string& route) {
    return world.Host(Cat("safehouse run ", route, " -- cat ~/work/billing/{customers/c,o}")).out;
  };
  for (const std::string& route : routes) EXPECT_EQ(read(route), "closedopen") << route;
  Sign(1, kLocksBilling);
  Join();
  // `why` leaves no memory of what it finds, so each route is searched afresh.
  for (const std::string& route : routes) {
    EXPECT_THAT(world.Host(Cat("safehouse why read ~/work/billing/customers/c ", route)).out,
                HasSubstr("team acme v1"))
        << route;
  }
  for (const std::string& route : routes) EXPECT_EQ(read(route), "open") << route;
  EXPECT_TRUE(Refused(world.Host("cd ~/work; safehouse run -- cat ~/sdk/a"), kDeniedErrno))
      << "it only restricts";
  world.Setup("cd ~/work; safehouse run -- sh -c 'git init -q; git -C billing remote rm origin'");
  world.Setup("rm -rf ~/work/billing/.git");
  for (const std::string& route : routes) EXPECT_EQ(read(route), "open") << route;
}

TEST_F(TeamTest, ASessionCannotHideARepositoryThatComesLater) {
  Sign(1, kLocksBilling);
  Join();
  world.Setup("mkdir ~/up; safehouse run --add-dirs ~/up -- mkdir -p ~/up/.git/hooks");
  world.Setup(kMakeBilling);
  world.Setup("mv ~/work ~/up/work; chmod 311 ~/up/work");
  const std::string read =
      "safehouse run --add-dirs-ro ~/up -- cat ~/up/work/billing/{customers/c,o}";
  const ProcessOutput unlisted = world.Host(read);
  EXPECT_EQ(unlisted.status, 125);
  EXPECT_THAT(unlisted.err, HasSubstr("chmod u+rx"));
  world.Setup("chmod 755 ~/up/work");
  EXPECT_EQ(world.Host(read).out, "open");
}

TEST_F(TeamTest, LocksReachTheRepositoriesInsideACheckout) {
  world.Setup(Cat("git init -q; (", kMakeBilling, R"(; git add .; git commit -qm first)
    git clone -q ~/work/billing clone
    git -c protocol.file.allow=always submodule -q add ~/work/billing deep/down/module
    git -C clone worktree add -q .claude/worktrees/tree
    for each in clone deep/down/module; do
      git -C $each remote set-url origin https://example.com/acme/billing
    done)"));
  const std::string read =
      "cat {clone,deep/down/module,clone/.claude/worktrees/tree}/{customers/c,o}";
  EXPECT_EQ(world.Confined(read).out, "closedopenclosedopenclosedopen");
  Sign(1, kLocksBilling);
  Join();
  EXPECT_EQ(world.Confined(read).out, "openopenopen");
}

TEST_F(TeamTest, AProjectFileAboveTheWorkdirIsPointedOut) {
  world.Setup(kMakeBilling);
  const std::string below = "cd ~/work/billing/sub; safehouse run -- true";
  EXPECT_THAT(world.Host(below).err, Not(HasSubstr("does not apply")));
  world.Write("~/work/billing/.safehouse.toml", "files.deny = ['./customers']\n");
  EXPECT_THAT(world.Host(below).err, HasSubstr("billing/.safehouse.toml does not apply"));
  EXPECT_THAT(world.Host("cd ~/work/billing; safehouse run -- true").err,
              Not(HasSubstr("does not apply")));
}

TEST_F(TeamTest, RemovingARemoteShedsNoLockUntilThatIsApproved) {
  Sign(1, kLocksBilling);
  Join();
  world.Setup(Cat(kMakeBilling, "\ncd ~/work; safehouse run -- true"));
  world.Setup("cd ~/work/billing; safehouse run -- git remote remove origin");
  ASSERT_EQ(world.Setup("git -C ~/work/billing remote"), "");
  const std::string read = "cd ~/work/billing; safehouse run -- cat customers/c o";
  EXPECT_EQ(world.Host(read).out, "open");
  EXPECT_THAT(world.Setup("safehouse policy approve --yes ~/work/billing"),
              HasSubstr("leave behind the git remote https://example.com/acme/billing"));
  EXPECT_EQ(world.Host(read).out, "closedopen");
}

}  // namespace
}  // namespace safehouse::test
