#include <csignal>

#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

using Limits = EverySettingTest;
IN_EVERY_SETTING(Limits);

// Holds that many MiB, until it is killed unless `then` exits.
std::string Hog(int mebibytes, std::string_view then = "sleep 600") {
  return Cat("perl -e '$x = q(x); $x x= ", mebibytes, " << 20; ", then, "'");
}

std::string RulesOf(const World& world) { return Json(LastDenials(world)).dump(); }

TEST_P(Limits, TimeoutEndsEveryProcessAndSaysWhy) {
  // The output is read to its end, which comes only when the stubborn one has gone too.
  const ProcessOutput output =
      world.Confined("(trap '' TERM; exec sleep 600) & sleep 600", {"--timeout", "1s"});
  EXPECT_EQ(output.status, 128 + SIGTERM);
  EXPECT_THAT(RulesOf(world), HasSubstr("it reached its time limit of 1s (--timeout)"));
  EXPECT_THAT(world.Host("safehouse run --timeout 1s -- sleep 600 2>&1 | cat").out,
              HasSubstr("it reached its time limit"));
  EXPECT_TRUE(Succeeded(world.Confined("true", {"--timeout", "1h"})));
}

TEST_P(Limits, KillOnExitEndsWhatIsLeftAndKeepsTheStatus) {
  EXPECT_EQ(world.Confined("sleep 600 & exit 3", {"--kill-on-exit"}).status, 3);
  ASSERT_TRUE(Eventually([&] { return world.Query({"sessions", "--running"}).empty(); }));
  ASSERT_TRUE(Succeeded(world.Confined("sleep 600 >/dev/null 2>&1 &")));
  ASSERT_TRUE(Succeeded(world.Confined("sleep 600 >/dev/null 2>&1 &")));
  EXPECT_EQ(world.Query({"sessions", "stop", "--all"}).size(), 2);
  EXPECT_THAT(world.Query({"sessions", "--running"}), IsEmpty());
}

TEST_P(Limits, OverTheMemoryLimitTheLargestChildDiesAndTheAgentLives) {
  const std::string script =
      Cat(Hog(20), " & small=$!; ", Hog(300),
          "; echo large $?; kill $small; wait $small; echo small $?\n",
          "until grep -q 'memory limit of 200M' $SAFEHOUSE_DENIALS; do sleep 0.01; done");
  EXPECT_TRUE(Exited(world.Confined(script, {"--memory", "200M"}), 0, "large 137\nsmall 143\n"));
  EXPECT_THAT(
      RulesOf(world),
      HasSubstr("was killed, because the session reached its memory limit of 200M (--memory)"));
  EXPECT_TRUE(Succeeded(world.Confined(Hog(300, "exit") + "; true", {"--memory", "1G"})));
}

TEST_P(Limits, ACommandThatAloneIsTooLargeEndsItsSession) {
  EXPECT_EQ(world.Confined("exec " + Hog(300), {"--memory", "100M"}).status, 137);
  EXPECT_TRUE(
      Eventually([&] { return RulesOf(world).find("memory limit of 100M") != std::string::npos; }));
}

TEST_P(Limits, NoMoreProcessesLastThanTheLimit) {
  // Where a fork is not refused, the newest processes are killed.
  const std::string script = R"(exec perl -e 'use POSIX ":sys_wait_h";
      for (1..40) { $pid = fork; next unless defined $pid; if (!$pid) { sleep 600; exit } $alive++ }
      do { select undef, undef, undef, 0.01; $alive-- while waitpid(-1, WNOHANG) > 0 } until $alive < $ARGV[0];
      print "alive $alive\n"; select undef, undef, undef, 0.01 until $ARGV[0] > 40 || -s $ENV{SAFEHOUSE_DENIALS}' )";
  EXPECT_TRUE(Exited(world.Confined(script + "10", {"--max-processes", "10", "--kill-on-exit"}), 0,
                     "alive "));
  EXPECT_THAT(RulesOf(world), HasSubstr("its limit of 10 processes"));
  EXPECT_TRUE(Exited(world.Confined(script + "50", {"--max-processes", "50", "--kill-on-exit"}), 0,
                     "alive 40\n"));
}

using LimitOptions = WorldTest;

TEST_F(LimitOptions, ABadAmountGetsAnExampleAndRunsNothing) {
  for (const auto& [option, example] :
       std::map<std::string, std::string>{{"--timeout=10", "2h"},
                                          {"--timeout=0s", "2h"},
                                          {"--timeout=-1h", "2h"},
                                          {"--timeout=", "2h"},
                                          {"--timeout=9999999w", "2h"},
                                          {"--memory=8", "8G"},
                                          {"--memory=8X", "8G"},
                                          {"--memory=1e9G", "8G"},
                                          {"--memory=0G", "8G"},
                                          {"--max-processes=0", "2000"},
                                          {"--max-processes=many", "2000"}}) {
    EXPECT_TRUE(Exited(world.Confined("touch ran", {option}), 125, example)) << option;
  }
  for (const char* line :
       {"memory = 8", "memory = 'lots'", "timeout = '2 hours'", "processes = 0"}) {
    world.Write("~/.config/safehouse/policy.toml", Cat("[limits]\n", line, "\n"));
    EXPECT_TRUE(Exited(world.Confined("touch ran"), 125, "policy.toml:2")) << line;
  }
  EXPECT_FALSE(world.Exists("ran"));
}

TEST_F(LimitOptions, TheLowestPolicyHoldsAndAnOptionReplacesIt) {
  world.Write("~/.config/safehouse/policy.toml", "[limits]\ntimeout = '1h30m'\nmemory = '8GiB'\n");
  world.Write(".safehouse.toml", "[limits]\ntimeout = '9h'\nmemory = '1.5g'\nprocesses = 900\n");
  const auto limits = [&](const std::string& options) {
    return world.Setup(Cat("safehouse run ", options,
                           " -- true; safehouse sessions show | sed -n 's/^ *limits *//p'"));
  };
  EXPECT_EQ(limits(""), "90m, 1.5G of memory, 900 processes\n");
  EXPECT_EQ(limits("--timeout 2d --memory none"), "2d, 900 processes\n");
}

TEST_F(LimitOptions, TheIdIsWrittenBeforeTheCommandStartsAndThroughNoLink) {
  world.Write("~/precious", "kept\n");
  world.Setup("ln -s ~/precious id");
  EXPECT_TRUE(
      Succeeded(world.Confined("[ \"$(cat id)\" = $SAFEHOUSE_SESSION ]", {"--id-file", "id"})));
  EXPECT_EQ(world.Read("~/precious"), "kept\n");
  EXPECT_TRUE(Exited(world.Confined("true", {"--id-file", "id/below"}), 125, "--id-file"));
}

}  // namespace
}  // namespace safehouse::test
