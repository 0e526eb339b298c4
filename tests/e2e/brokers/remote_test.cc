#include "sandbox/guard/push_rules.h"
#include "tests/e2e/brokers/forge.h"

namespace safehouse::test {
namespace {

class Remote : public Forge, public ::testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    Forge::SetUp();
    if (!IsSkipped()) Clone(GetParam());
  }
  bool is_ssh() const { return url.starts_with("forge"); }
  std::string Beside(const std::string& name) const {
    return url.substr(0, url.rfind('/') + 1) + name;
  }

  // Speaks to the stand-in as git would, with `commands` and then whatever `pack` prints.
  std::string RawPush(const std::string& commands, const std::string& pack) const {
    return Cat(R"(packet() { printf "%04x$1" $(($(printf "$1" | wc -c) + 4)); }; { )", commands,
               "; printf 0000; ", pack, "; } | $(git config core.sshCommand) ",
               is_ssh() ? "forge \"git-receive-pack '" + url.substr(6) + "'\""
                        : "safehouse@git.example.test \"git-receive-pack '/corp/app.git'\"",
               " | tr -d '\\0-\\2'");
  }
};
INSTANTIATE_TEST_SUITE_P(Over, Remote, ::testing::Values("ssh", "https"),
                         [](const auto& way) { return way.param; });

const std::string kNewCommit = "git commit -q --allow-empty -m Work; ";

TEST_P(Remote, FetchesAndPushesWithNoKeyInside) {
  world.Setup(
      "cd ~/../forge/seed; git commit -q --allow-empty -m Theirs; git push -q ../corp/app.git "
      "main");
  for (const std::string network : {"open", "allowlist"}) {
    const ProcessOutput output = world.Confined(
        Cat("set -e; git switch -q main; git pull -q; git log -1 --format=%s; git switch -qc ",
            network, "; head -c 2M /dev/urandom > data; git add data; ", kNewCommit,
            "git push -qu origin HEAD; ", kNewCommit,
            "git push -q; git push -q; env; git config -l"),
        {"--enable=git-remote", "--net", network});
    EXPECT_TRUE(Exited(output, 0, "Theirs\n"));
    EXPECT_THAT(output.out, Not(HasSubstr(kForgeToken)));
    EXPECT_THAT(Refs(), HasSubstr(world.Setup("git rev-parse HEAD").substr(0, 40) +
                                  " commit\trefs/heads/" + network));
    EXPECT_THAT(world.Query({"denials"}), IsEmpty());
  }
  const Json last = Records("push").back();
  EXPECT_THAT(last["repository"].get<std::string>(), ::testing::EndsWith("corp/app"));
  EXPECT_EQ(last["refs"][0]["new"], world.Setup("git rev-parse HEAD").substr(0, 40));
  EXPECT_EQ(last["refs"][0]["outcome"], "ok");
  EXPECT_TRUE(Refused(Run("cat ~/.ssh/id_work"), EACCES));
  EXPECT_TRUE(Exited(world.Confined("git fetch", {"--enable=git-remote", "--net=off"}), 128,
                     "cannot reach "));
}

TEST_P(Remote, TheDefaultBranchDoesNotMoveUnderAnySpelling) {
  world.Setup("git -C ~/../forge/corp/app.git symbolic-ref refs/heads/alias refs/heads/main; " +
              kNewCommit);
  const std::string before = Refs();
  for (const std::string& push :
       Strings{"push", "push origin HEAD", "push origin @:main", "push origin :", "push --all",
               "push --mirror", "push origin '+refs/heads/*:refs/heads/*'", "push origin :main",
               "push origin HEAD:refs/heads/alias", "push origin HEAD:refs/heads/MAIN",
               "push origin HEAD:refs/heads/fine HEAD:main", "push " + url + " HEAD:main",
               "-c remote.origin.pushurl=" + url + "/ push",
               "-c url." + url + ".insteadOf=x: push x: main"}) {
    EXPECT_TRUE(RanAndFailed(Run("git " + push))) << push;
  }
  EXPECT_TRUE(
      Exited(Run("git push"), 1,
             "[remote rejected] main -> main (Safehouse: main is the remote's default branch"));
  EXPECT_TRUE(Exited(
      Run(RawPush(
          R"(packet "$(git rev-parse @~) $(git rev-parse @) refs/heads/main\0report-status")",
          "git pack-objects -q --stdout --revs <<< HEAD")),
      0, "ng refs/heads/main Safehouse: "));
  EXPECT_EQ(Refs(), before);
  EXPECT_TRUE(Succeeded(Run("git push origin HEAD:shared")));
}

TEST_P(Remote, OnlyTheSessionsOwnBranchesAreForcedOrDeleted) {
  const std::string before = Refs();
  EXPECT_TRUE(
      Succeeded(Run("git push -q origin HEAD:refs/heads/mine; git push -qf origin @~:mine; git "
                    "push -q origin :mine")));
  EXPECT_TRUE(Exited(Run("git push -f origin @~:shared"), 1, "this would force-push shared"));
  EXPECT_TRUE(Exited(Run("git push origin :shared"), 1, "this would delete shared"));
  EXPECT_TRUE(Exited(Run("git tag v1; git push --tags"), 1, "v1 is a tag"));
  const std::string stranger = "c=$(git commit-tree -m Stranger HEAD^{tree}); ";
  EXPECT_TRUE(Exited(Run(stranger + "git replace --graft $c HEAD; git push origin $c:shared"), 1,
                     "this would force-push"));
  EXPECT_TRUE(Exited(Run(stranger + "echo $c $(git rev-parse @) > ~/project/grafts; "
                                    "GIT_GRAFT_FILE=grafts git push origin $c:shared"),
                     1, "this would force-push"));
  EXPECT_EQ(Refs(), before);
}

TEST_P(Remote, APolicyProtectsAndNarrows) {
  world.Write(".safehouse.toml", "[git]\npush = ['agent/*']\nprotect = ['agent/release-*']\n");
  EXPECT_TRUE(Succeeded(Run("git push -q origin HEAD:refs/heads/agent/a/b")));
  EXPECT_TRUE(
      Exited(Run("git push origin HEAD:refs/heads/agent/release-1"), 1, "is a protected branch"));
  world.Write(".safehouse.toml", "[git]\npush = ['agent/*', '*']\n");
  EXPECT_TRUE(
      Exited(Run("git push origin HEAD:refs/heads/topic"), 1, "topic is not in [git] push"));
}

TEST_P(Remote, AYesLetsThatOnePushThrough) {
  person.Follow();
  person.StartSession("out", kNewCommit + "git push -q; " + kNewCommit + "git push -q",
                      "--enable git-remote");
  const std::string first = person.Answer("once")["target"];
  EXPECT_THAT(first, HasSubstr("advance refs/heads/main at "));
  EXPECT_NE(person.Answer("no")["target"], first);
  EXPECT_THAT(person.Await("out"), HasSubstr("the person said no"));
  EXPECT_THAT(Refs(), HasSubstr(first.substr(first.size() - 40)));
}

TEST_P(Remote, WithoutTheFeatureTheFirstPushIsAQuestion) {
  EXPECT_TRUE(RanAndFailed(world.Confined("git push origin HEAD:refs/heads/topic")));
  EXPECT_EQ(AwaitDenial("corp/app")["feature"], "git-remote");
  person.Follow();
  const std::string push = "git push -q origin HEAD:refs/heads/topic; ";
  person.StartSession("out", is_ssh() ? push : push + push);
  EXPECT_EQ(person.Answer("session")["target"], "git-remote");
  person.Await("out");
  EXPECT_THAT(Refs(), HasSubstr("refs/heads/topic"));
}

TEST_P(Remote, NothingElseIsLentAndTheProjectSteersNoBroker) {
  EXPECT_TRUE(Succeeded(Run("git ls-remote origin")));
  world.Setup(Cat("git remote add later ", Beside("other.git"),
                  "; git config credential.helper '!touch ~/ran'; git config http.proxy "
                  "http://other.example.test"));
  EXPECT_TRUE(
      Exited(Run("git -c http.proxy= ls-remote later"), 128,
             is_ssh() ? "none of this project's approved remotes" : "could not read Username"));
  EXPECT_TRUE(RanAndFailed(Run("$(git config core.sshCommand) forge 'touch ran'")));
  EXPECT_TRUE(RanAndFailed(Run("git ls-remote --upload-pack='touch ran; git-upload-pack' origin")));
  EXPECT_TRUE(Succeeded(Run("git ls-remote origin")));
  EXPECT_TRUE(Exited(
      world.Host(
          "git worktree add -q ../next; cd ../next; safehouse run --enable git-remote -- sh -c "
          "'git ls-remote origin && git -c http.proxy= ls-remote later'"),
      128, "refs/heads/shared"));
  EXPECT_FALSE(world.Exists("~/ran"));
  EXPECT_THAT(internet->Seen(), Not(HasSubstr("other.example.test")));
  world.Setup("safehouse policy approve --yes");
  EXPECT_TRUE(Succeeded(Run("git ls-remote later")));
}

TEST_P(Remote, ApprovedSubmodulesAreReached) {
  world.Setup(
      "git submodule -q add ../lib.git lib; git commit -qm Lib; git submodule -q deinit lib; rm "
      "-rf .git/modules");
  EXPECT_TRUE(
      Exited(Run("git submodule -q update --init"), 1, "no submodule until you have approved it"));
  world.Setup("safehouse policy approve --yes");
  EXPECT_TRUE(
      Exited(Run("git submodule -q update --init; git -C lib log -1 --format=%s"), 0, "Second"));
  EXPECT_TRUE(RanAndFailed(Run("git config -f .gitmodules submodule.x.url ../other.git; false")));
  EXPECT_TRUE(RanAndFailed(Run("git ls-remote " + Beside("other.git"))));
}

TEST_P(Remote, LfsObjectsGoBothWays) {
  REQUIRE_PROGRAM("git-lfs");
  world.Setup("git lfs install; git lfs track '*.bin'");
  world.Write(world.root + "/forge/git-lfs-authenticate",
              R"(echo '{"href":"https://git.example.test/corp/app.git/info/lfs"}')", 0755);
  EXPECT_TRUE(Succeeded(
      Run(Cat("head -c 300K /dev/urandom > a.bin; cp a.bin /tmp/a; git add .; ", kNewCommit,
              "git push -q origin HEAD:refs/heads/data; rm -r a.bin .git/lfs/objects; git checkout "
              "a.bin; cmp a.bin /tmp/a"))));
  EXPECT_EQ(world.Setup("cmp a.bin ~/../forge/lfs/* && echo same"), "same\n");
}

TEST_P(Remote, ACutOffOrMalformedPushChangesNothing) {
  world.Setup("head -c 1M /dev/urandom > data; git add data; " + kNewCommit);
  const std::string before = Refs();
  const std::string create = "packet \"$(printf %040d 0) $(git rev-parse @) refs/heads/";
  const std::string pack = "git pack-objects -q --stdout --revs <<< HEAD";
  EXPECT_THAT(Run(RawPush(create + R"(cut\0report-status")", pack + " | head -c 500K")).out,
              Not(HasSubstr("ok refs/")));
  EXPECT_THAT(Run(RawPush(create + R"(x/../main\0report-status")", pack)).err,
              HasSubstr("malformed command"));
  EXPECT_THAT(Run(RawPush(Cat(create, "twice\"; ", create, "Twice\""), pack)).err,
              HasSubstr("names a ref twice"));
  EXPECT_THAT(Run(RawPush("yes 0008abcd | tr -d '\\n' | head -c 9M", ":")).err,
              HasSubstr("safehouse: "));
  EXPECT_EQ(Refs(), before);
  EXPECT_TRUE(
      Exited(Run(RawPush(create + R"(whole\0report-status")", pack)), 0, "ok refs/heads/whole"));
}

TEST_F(Forge, ALoginInTheUsersRewriteIsInNoArguments) {
  Clone("https");
  const std::string spy = world.prefix + "/bin/git";
  world.Write(spy, "#!/bin/sh\necho \"$@\" >> ~/arguments 2>/dev/null\nexec /usr/bin/git \"$@\"\n",
              0755);
  world.Setup(Cat("rm ~/.git-credentials; /usr/bin/git config --global url.https://me:",
                  kForgeToken, "@git.example.test/.insteadOf https://git.example.test/"));
  EXPECT_TRUE(Succeeded(Run("/usr/bin/git push -q origin HEAD:refs/heads/topic")));
  EXPECT_THAT(world.Read("~/arguments"), HasSubstr("ls-remote"));
  EXPECT_THAT(world.Read("~/arguments"), Not(HasSubstr(kForgeToken)));
}

TEST_F(Forge, ANewWorktreeApprovesNothingThatASessionAddedInAnother) {
  Clone("https");
  world.Setup(R"(git worktree add -q ../one; cd ../one
      safehouse run -- git remote add x https://git.example.test/corp/other.git
      cd ../project; git worktree remove ../one; git worktree add -q ../two)");
  const std::string reach = "cd ../two; safehouse run --enable git-remote -- git ls-remote ";
  EXPECT_TRUE(Exited(world.Host(reach + "x"), 128, "could not read Username"));
  EXPECT_TRUE(Succeeded(world.Host(reach + "origin")));
}

TEST(PushRules, NoAnswerOverrulesATeamsLock) {
  v1::BrokerJob job;
  job.mutable_policy()->add_protect()->add_patterns("main");
  const RemoteRefs remote{
      {"refs/heads/main"}, {"HEAD", "refs/heads/main", "refs/heads/alias"}, {"refs/heads/alias"}};
  for (const bool is_locked : {false, true}) {
    job.mutable_policy()->mutable_protect(0)->set_locked(is_locked);
    for (const std::string ref :
         {"refs/heads/MAIN", "refs/heads/alias", "refs/for/main", "refs/heads/topic"}) {
      v1::PushCommands commands;
      commands.add_updates()->set_ref(ref);
      commands.mutable_updates(0)->set_new_id("1");
      if (ref.ends_with("topic")) commands.add_options("merge");
      const auto refusal =
          JudgePush(commands, remote, job, "host/app").value_or(v1::BrokerReport::Refusal());
      EXPECT_THAT(refusal.rule(), Not(IsEmpty())) << ref;
      EXPECT_EQ(refusal.may_ask(), !is_locked) << ref;
    }
  }
}

}  // namespace
}  // namespace safehouse::test
