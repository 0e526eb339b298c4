#include "tests/e2e/session/denial_log.h"

#include "lib/base/platform.h"

namespace safehouse::test {
namespace {

class Options : public WorldTest {
 protected:
  std::string Value(const std::string& name, const Strings& options = {}) {
    return world.Confined(Cat("printf %s \"${", name, "-unset}\""), options).out;
  }
};

TEST_F(Options, NoCommandOfOursIsTakenForAProgramToConfine) {
  const std::string names = world.Setup(
      "safehouse --help | sed -n '/^Commands/,/^$/s/^  \\([a-z-]*\\).*/\\1/p' | sort -u");
  EXPECT_GT(SplitLines(names).size(), 10U);
  for (const std::string& name : SplitList(names, '\n')) {
    EXPECT_THAT(world.Safehouse({name, "--help"}).out,
                ::testing::StartsWith("Usage: safehouse " + name));
  }
  EXPECT_THAT(world.Confined("safehouse --version").out, ::testing::StartsWith("safehouse "));
}

TEST_F(Options, EnvironmentModes) {
  world.environment.insert({{"API_TOKEN", "host"}, {"TZ", "UTC"}, {"LC_TIME", "C"}});
  EXPECT_EQ(Value("API_TOKEN"), "unset");
  EXPECT_EQ(Value("TZ") + Value("LC_TIME"), "UTCC");
  EXPECT_THAT(Value("PATH"), ::testing::EndsWith(world.home + "/.local/bin"));
  EXPECT_EQ(Value("API_TOKEN", {"--env"}), "host");
  EXPECT_EQ(Value("API_TOKEN", {"--env-pass", " API_TOKEN, ,UNSET_NAME"}), "host");
  EXPECT_EQ(world.Safehouse({"A=1", "B=two words", "sh", "-c", "echo $A $B"}).out, "1 two words\n");
  world.environment["SAFEHOUSE_ENV_PASS"] = "API_TOKEN";
  EXPECT_EQ(Value("API_TOKEN"), "host");
}

TEST_F(Options, EnvironmentFileIsSourcedByBashAndLocked) {
  world.environment["API_TOKEN"] = "host";
  world.Write("~/vault", "kept");
  world.Write("~/agent.env",
              "\xEF\xBB\xBF# note\r\n\r\nexport API_TOKEN='a b'\r\nV=\"$(cat ~/vault)\"\r\n");
  EXPECT_EQ(Value("API_TOKEN", {"--env=~/agent.env"}), "a b");
  EXPECT_EQ(Value("V", {"--env=~/agent.env"}), "kept");
  EXPECT_EQ(Value("API_TOKEN", {"--env=~/agent.env", "--env-pass=API_TOKEN"}), "host");

  // One that a session could have written reads and changes nothing outside.
  world.Write("vars", "V=plain-$USER\n");
  EXPECT_EQ(Value("V", {"--env=vars"}), "plain-" + world.account.name);
  EXPECT_TRUE(Refused(world.Confined("echo X=1 >> vars", {"--env=vars"}), kDeniedErrno));
  world.Write("vars", "V=$(cat ~/vault); touch ~/planted\n");
  EXPECT_EQ(world.Confined("true", {"--env=vars"}).status, 125);
  EXPECT_FALSE(world.Exists("~/planted"));
}

TEST_F(Options, WorkdirAndExtraDirectories) {
  for (const char* file : {"~/a/f", "~/b/f", "~/other/f", "f"}) world.Write(file, "x");
  world.Setup("ln -s b ~/link");
  EXPECT_TRUE(Succeeded(world.Confined("cat ~/a/f ~/link/f", {"--add-dirs-ro= ~/a : :~/link"})));
  EXPECT_TRUE(Refused(world.Confined("touch ~/a/f", {"--add-dirs-ro", "~/a"}), kDeniedErrno));
  EXPECT_TRUE(
      Succeeded(world.Confined("touch ~/a/f f", {"--add-dirs=~/a", "--add-dirs-ro=~/a:."})));
  EXPECT_TRUE(Refused(world.Confined("cat f", {"--workdir="}), kDeniedErrno));
  EXPECT_TRUE(Succeeded(world.Confined("touch ~/other/f && " + IsRefused("cat f", kDeniedErrno),
                                       {"--workdir", "~/other"})));
  world.environment["SAFEHOUSE_ADD_DIRS"] = "~/b";
  EXPECT_TRUE(Succeeded(world.Confined("touch ~/b/f")));
}

TEST_F(Options, WorkdirConfigNeedsTrust) {
  world.Write("~/common/f", "x");
  world.Write(".safehouse", "; comment\r\n\r\nadd_dirs_ro = \"../common\"\r\n");
  const std::string read = "cat ~/common/f";
  EXPECT_TRUE(Refused(world.Confined(read), kDeniedErrno));
  EXPECT_TRUE(Succeeded(world.Confined(read, {"--trust-workdir-config"})));
  EXPECT_TRUE(Succeeded(world.Confined(read, {"--always-trust-workdir-config=YES"})));
  EXPECT_EQ(world.Read("~/.config/safehouse/trusted-workdirs"), world.project + "\n");
  EXPECT_TRUE(Succeeded(world.Confined(read)));
  EXPECT_TRUE(Refused(world.Confined(read, {"--trust-workdir-config=off"}), kDeniedErrno));
  EXPECT_TRUE(Refused(world.Confined("echo >> .safehouse"), kDeniedErrno));
  EXPECT_TRUE(Succeeded(world.Confined("echo >> .safehouse", {"--allow-workdir-config-writes"})));
  EXPECT_TRUE(Refused(world.Confined(read, {"--always-trust-workdir-config=0"}), kDeniedErrno));
  EXPECT_TRUE(Refused(world.Confined(read), kDeniedErrno));

  world.Write(".safehouse", "\nnetwork=open\n");
  EXPECT_THAT(world.Confined("true", {"--trust-workdir-config"}).err, HasSubstr(".safehouse:2"));
}

TEST_F(Options, AppendedProfileHoldsAndIsLocked) {
  world.Write("data/f", "x");
  world.Write("extra.sb", "(deny file-read* file-write* (workdir-subpath \"/data\"))\n");
  const Strings options{"--append-profile", "extra.sb"};
  EXPECT_TRUE(Succeeded(world.Confined("cat data/f")));
  EXPECT_TRUE(Refused(world.Confined("cat data/f", options), kDeniedErrno));
  EXPECT_TRUE(Refused(world.Confined("echo >> extra.sb", options), kDeniedErrno));
  EXPECT_TRUE(Succeeded(
      world.Confined("echo >> extra.sb", {"--append-profile=extra.sb", "--allow-profile-writes"})));
}

TEST_F(Options, ProfileOutputs) {
  const ProcessOutput printed = world.Confined("touch ran", {"--stdout", "--explain"});
  EXPECT_THAT(printed.out, HasSubstr(world.project));
  EXPECT_THAT(printed.err, HasSubstr("workdir"));
  EXPECT_FALSE(world.Exists("ran"));
  EXPECT_EQ(world.Confined("touch ran", {"--output", "~/made/profile"}).out, "");
  EXPECT_TRUE(world.Exists("ran"));
  EXPECT_EQ(world.Read("~/made/profile"), printed.out);
  world.environment["TMPDIR"] = world.root;
  EXPECT_THAT(world.Read(Trim(world.Safehouse({}).out)), HasSubstr(world.project));
  EXPECT_THAT(world.Safehouse({"profile", "--target=darwin", "--", "claude"}).out,
              ::testing::AllOf(HasSubstr("(version 1)"), HasSubstr(".claude")));
}

TEST_F(Options, WhyGivesVerdictRuleAndFix) {
  world.Write("~/.config/safehouse/policy.toml", "[files]\n\ndeny = [\"./data\"]\n");
  EXPECT_EQ(world.Safehouse({"why", "write", "notes"}).status, 0);
  EXPECT_EQ(world.Safehouse({"why", "read", "data/x"}).status, 1);
  EXPECT_THAT(world.Query({"why", "read", "data/x"})[0]["rule"], HasSubstr("policy.toml:3"));
  EXPECT_THAT(world.Query({"why", "read", "~/notes"})[0]["fix"], HasSubstr("allow read ~/notes"));
  for (const char* risky :
       {"~/.ssh/id", "~/other/.env", "~/other/.git/hooks/x", "~/.cargo/bin/x", "~"}) {
    EXPECT_THAT(world.Query({"why", "write", risky})[0]["fix"], Not(HasSubstr("allow write")))
        << risky;
  }
  EXPECT_EQ(world.Safehouse({"why", "write", "~/.claude/x", "--", "claude"}).status, 0);
  EXPECT_EQ(world.Safehouse({"why", "connect", "example.com", "--net", "off"}).status, 1);
  world.Write("~/notes", "x");
  ASSERT_TRUE(Succeeded(world.Confined("true", {"--add-dirs-ro", "~/notes"})));
  EXPECT_EQ(world.Safehouse({"why", "read", "~/notes", "--session", "last"}).status, 0);
}

TEST_F(Options, CommandRunsWhereverItIsInstalled) {
  world.Write("~/tools/kit/bin/tool", "#!/bin/sh\ncat \"$(dirname \"$0\")/../$1\"\n", 0755);
  world.Write("~/tools/kit/share/data", "data");
  world.Write("~/tools/kit/private", "private");
  world.environment["PATH"] += ":" + world.Path("~/tools/kit/bin");
  EXPECT_EQ(world.Safehouse({"tool", "share/data"}).out, "data");
  EXPECT_TRUE(Refused(world.Safehouse({"tool", "private"}), kDeniedErrno));
}

TEST_F(Options, SecretsInArgumentsStayOutOfTheLog) {
  EXPECT_TRUE(
      Succeeded(world.Safehouse({"true", "--api-key", "hunter2", "https://me:hunter2@example.com/",
                                 "PASSWORD=hunter2", "Authorization: Bearer hunter2", "plain"})));
  const std::string session = world.Query({"sessions"})[0].dump();
  EXPECT_THAT(session, Not(HasSubstr("hunter2")));
  EXPECT_THAT(session, HasSubstr("plain"));
}

TEST_F(Options, DoctorProvesGuaranteesAndLeavesNoTrace) {
  const Json report = world.Query({"doctor"})[0];
  EXPECT_TRUE(report["ok"]) << report;
  EXPECT_EQ(report["guarantees"][0]["name"], "files");
  EXPECT_TRUE(report["guarantees"][0]["tried"]);
  EXPECT_THAT(world.Query({"sessions"}), IsEmpty());
}

TEST_F(Options, DoctorsReportHasVersionsTrialsAndTimes) {
  const Json diagnosis = world.Query({"doctor", "--report"})[0];
  EXPECT_EQ(diagnosis["report"], world.Path("safehouse-report.txt"));
  const std::string report = world.Read("safehouse-report.txt");
  EXPECT_THAT(report, HasSubstr(Trim(world.Setup("safehouse --version | cut -d' ' -f2"))));
  EXPECT_THAT(report, HasSubstr(Trim(world.Setup("uname -r"))));
  for (const Json& guarantee : diagnosis["guarantees"]) {
    const char* result = !guarantee["holds"] ? "missing" : guarantee["tried"] ? "proved" : "holds";
    const std::string name = guarantee["name"];
    EXPECT_THAT(report, testing::ContainsRegex(Cat("\n", name, " +", result)));
  }
  EXPECT_THAT(report, testing::ContainsRegex("\npolicy +[0-9]+ rules, compiled in [0-9]+ ms"));
  if (kIsDarwin) {
    EXPECT_THAT(report, testing::ContainsRegex("\nprofile +[0-9]+ bytes, applied"));
  }
}

TEST_F(Options, DoctorsReportHasTheErrorsWithNoSecretAndNoHome) {
  const Strings secrets{"ghp_0123456789abcdefghijABCDEFGHIJ012345", "hunter2", "swordfish"};
  world.Write("~/.config/safehouse/policy.toml",
              Cat("network.mode = '", secrets[0], " https://me:", secrets[1],
                  "@example.test MYSQL_PWD=", secrets[2], "'\n"));
  world.environment["https_proxy"] = "http://me:hunter2@proxy.example.test:3128";
  world.Setup("ln -s home ~/../link");
  world.environment["HOME"] = world.root + "/link";
  const ProcessOutput output = world.Safehouse({"doctor", "--report=mine.txt"});
  EXPECT_TRUE(Exited(output, 1, "mine.txt"));
  const std::string report = world.Read("mine.txt");
  EXPECT_THAT(report, HasSubstr("~/.config/safehouse/policy.toml:1"));
  EXPECT_THAT(report, Not(HasSubstr(world.root)));
  for (const std::string& secret : secrets) {
    EXPECT_THAT(output.err, HasSubstr(secret)) << "the error quotes it";
    EXPECT_THAT(report, Not(HasSubstr(secret)));
  }
}

TEST_F(Options, DoctorsReportIsNotWrittenThroughALink) {
  world.Write("~/.bashrc", "mine\n");
  world.Setup("ln -s ~/.bashrc safehouse-report.txt");
  EXPECT_TRUE(Exited(world.Safehouse({"doctor", "--report"}), 125, "--report=FILE"));
  EXPECT_EQ(world.Read("~/.bashrc"), "mine\n");
}

TEST_F(Options, DoctorFailsWhereRunWould) {
  world.Write("~/.config/safehouse/policy.toml", "[files]\nraed = []\n");
  const ProcessOutput mistyped = world.Safehouse({"doctor"});
  EXPECT_EQ(mistyped.status, 1);
  EXPECT_THAT(mistyped.err, HasSubstr("raed"));

  if (!kIsDarwin) world.environment["SAFEHOUSE_WITHOUT"] = "fuse";
  world.Write("~/.config/safehouse/policy.toml", "require = [\"live-grants\"]\n");
  const ProcessOutput demanding = world.Safehouse({"doctor"});
  EXPECT_EQ(demanding.status, 1);
  EXPECT_THAT(demanding.err, HasSubstr("requires `live-grants`"));

  world.Setup("rm ~/.config/safehouse/policy.toml ~/../prefix/libexec/safehouse/safehouse-gateway");
  const ProcessOutput incomplete = world.Safehouse({"doctor"});
  EXPECT_EQ(incomplete.status, 1);
  EXPECT_THAT(incomplete.err, HasSubstr("network-allowlist could not be tried"));
  EXPECT_THAT(incomplete.err, HasSubstr("safehouse-gateway"));
}

}  // namespace
}  // namespace safehouse::test
