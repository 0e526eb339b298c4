#include <csignal>

#include "tests/e2e/session/denial_log.h"

namespace safehouse::test {
namespace {

// The parameter is a name and a value for SAFEHOUSE_WITHOUT.
class LesserKernel : public ::testing::TestWithParam<std::pair<const char*, const char*>> {
 protected:
  LesserKernel() { world.environment["SAFEHOUSE_WITHOUT"] = GetParam().second; }
  World world;
};
INSTANTIATE_TEST_SUITE_P(With, LesserKernel,
                         ::testing::Values(std::pair("Abi2", "landlock-3"),
                                           std::pair("Abi4NoFuse", "landlock-5,fuse"),
                                           std::pair("Abi6", "landlock-7"),
                                           std::pair("NoLandlock", "landlock-1"),
                                           std::pair("NoNamespaces", "namespaces"),
                                           std::pair("Abi6NoNamespaces", "namespaces,landlock-7"),
                                           std::pair("YamaNoNamespaces", "namespaces,tracing")),
                         [](const auto& info) { return info.param.first; });

TEST_P(LesserKernel, AnEndIsExplainedWithoutATerminal) {
  // Several at once, so that some warden starts late.
  EXPECT_EQ(world
                .Host("safehouse daemon start >/dev/null; for _ in {1..8}; do safehouse run "
                      "--timeout 1s -- sleep 600 & done 2>&1 | "
                      "grep -c 'it reached its time limit'")
                .out,
            "8\n");
}

TEST_P(LesserKernel, FilesStayClosedAndWorkGoesOn) {
  world.Write("~/.ssh/id", "secret");
  const ProcessOutput output =
      world.Confined(Cat("git init -q . && mkdir a && echo 1 > a/f && mv a/f g && git add . && git "
                         "commit -qm x && mktemp >/dev/null && echo worked;"
                         "cat ~/.ssh/id; echo x > ~/new; kill -0 ",
                         getpid(), " && echo signalled; exit 9"));
  EXPECT_EQ(output.out, "worked\n") << output;
  EXPECT_EQ(output.status, 9);
  EXPECT_FALSE(FindDenial(world, "read", "~/.ssh/id").is_null());
  EXPECT_FALSE(world.Exists("~/new"));
  EXPECT_EQ(world.Confined("kill -USR1 $$").status, 128 + SIGUSR1);
  EXPECT_TRUE(Eventually([&] { return world.Query({"sessions"}).back()["state"] == "ended"; }));
  const Json diagnosis = world.Query({"doctor"})[0];
  EXPECT_TRUE(diagnosis["ok"]);
  for (const Json& one : diagnosis["guarantees"]) EXPECT_EQ(one["tried"], one["holds"]) << one;

  // Without the syscall handler, what is left is the kernel's own refusal.
  world.environment["SAFEHOUSE_WITHOUT"] += ",listener";
  EXPECT_EQ(world.Confined("cat ~/.ssh/id g; echo x > ~/new").out, "1\n");
  EXPECT_FALSE(world.Exists("~/new"));
}

TEST_P(LesserKernel, TerminalBehavesAsUnwrapped) {
  EXPECT_TRUE(
      Succeeded(world.Host("python3 - safehouse run --",
                           Must(ReadFile(SourcePath("tests/e2e/session/terminal_driver.py"))))));
}

TEST_P(LesserKernel, AsAContainersFirstProcessItLetsTheWardenFinish) {
  world.Write("~/closed", "secret");
  const ProcessOutput output = world.Host(
      "unshare --map-current-user --pid --fork --mount-proc safehouse run -- "
      "sh -c 'sleep 600 & cat ~/closed; cat ~/closed; exit 7'");
  EXPECT_EQ(output.status, 7) << output;
  EXPECT_EQ(world.Query({"sessions"}).back()["state"], "ended");
  int refusals = 0;
  for (const Json& denial : LastDenials(world)) {
    if (denial["target"] == world.Path("~/closed")) refusals += denial["count"].get<int>();
  }
  EXPECT_EQ(refusals, 2);
}

class ProxyParent : public WorldTest {};

TEST_F(ProxyParent, UnderYamaOrphansAreObservedAfterTheCommandHasEnded) {
  world.environment["SAFEHOUSE_WITHOUT"] = "namespaces,tracing";
  world.Write(".env", "secret");
  world.Write("open", "open\n");
  const ProcessOutput output = world.Host(
      "safehouse run -- sh -c '(until [ -e go ]; do sleep 0.01; done; cat .env open) & exit 3';"
      "echo $?; touch go");
  EXPECT_EQ(output.out, "3\nopen\n") << output;
  EXPECT_FALSE(FindDenial(world, "read", ".env").is_null());
  EXPECT_TRUE(Eventually([&] { return world.Query({"sessions"}).back()["state"] == "ended"; }));
}

TEST_F(ProxyParent, UnderYamaSignalsReachTheCommand) {
  world.environment["SAFEHOUSE_WITHOUT"] = "namespaces,tracing";
  for (const int sent : {SIGTERM, SIGKILL}) {
    const ProcessOutput output = world.Host(
        Cat("coproc safehouse run -- sh -c 'echo; exec sleep 600'; pid=$!; exec 7<&${COPROC[0]};"
            "read -r <&7; kill -",
            sent, " $pid; cat <&7; wait $pid"));
    EXPECT_EQ(output.status, 128 + sent) << output;
  }
}

TEST_F(ProxyParent, UnderYamaAStoppedKeeperHoldsNobodyUp) {
  world.environment["SAFEHOUSE_WITHOUT"] = "namespaces,tracing";
  world.Write("~/closed", "secret");
  world.Write("open", "open\n");
  const ProcessOutput output = world.Host(Interleaved(
      "echo $PPID >keeper; pause; cat ~/closed open",
      "kill -STOP $(<keeper); echo >&8; head -n 1 <&7; kill -CONT $(<keeper); trap '' PIPE"));
  EXPECT_EQ(output.out, "open\n") << output;
}

class TooLittle : public WorldTest {};

TEST_F(TooLittle, WhatWasAskedForByNameIsEnforcedOrRefused) {
  world.Write("data/f", "x");
  world.Write("~/needs.toml", "require = [\"nested-denies\"]\n");
  EXPECT_TRUE(Succeeded(world.Confined("true", {"--policy", "~/needs.toml", "--deny", "data"})));
  world.environment["SAFEHOUSE_WITHOUT"] = "namespaces";
  for (const Strings& options : std::vector<Strings>{{"--policy", "~/needs.toml"},
                                                     {"--deny", "data"},
                                                     {"--exact"},
                                                     {"--net", "allowlist"},
                                                     {"--workdir", "~"}}) {
    EXPECT_EQ(world.Confined("touch ran", options).status, 125) << options[0];
  }
  world.environment["SAFEHOUSE_WITHOUT"] = "namespaces,landlock-1";
  EXPECT_THAT(world.Confined("touch ran").err, HasSubstr("neither user namespaces nor Landlock"));
  EXPECT_FALSE(world.Exists("ran"));
}

TEST_F(TooLittle, TheLossIsSaidOnce) {
  world.environment["SAFEHOUSE_WITHOUT"] = "fuse";
  EXPECT_THAT(world.Confined("true").err, HasSubstr("live-grants"));
  EXPECT_EQ(world.Confined("true").err, "");
}

class ClientProgram : public WorldTest {};

// A library could start a thread, or open something, before the confinement.
TEST_F(ClientProgram, LoadsNoLibraryWhereItIsStatic) {
  if (!SAFEHOUSE_IS_STATIC) GTEST_SKIP() << "this build links the client dynamically";
  EXPECT_THAT(world.Host("ldd $(command -v safehouse) 2>&1").out,
              ::testing::AllOf(HasSubstr("statically linked"), Not(HasSubstr(".so"))));
}

}  // namespace
}  // namespace safehouse::test
