#include "tests/support/world.h"

// Files that a user names may block, never end, or be very large.
namespace safehouse::test {
namespace {

using NamedFiles = WorldTest;

TEST_F(NamedFiles, OnlyARegularFileOfBoundedSizeIsRead) {
  world.Setup("mkfifo ~/fifo; truncate -s 3G ~/large; safehouse team init ~/acme");
  for (const auto& [file, cause] : {std::pair{"~/fifo", "not a regular file"},
                                    {"/dev/zero", "not a regular file"},
                                    {"~/large", "larger than the limit"}}) {
    for (const char* command :
         {"run --env=$f true", "run --policy $f true", "run --append-profile $f true",
          "team join ~/acme --key $f", "team sign ~/acme --key $f", "team rotate ~/acme --to $f"}) {
      EXPECT_TRUE(Exited(world.Host(Cat("f=", file, "; safehouse ", command)), 125, cause))
          << command;
    }
    EXPECT_TRUE(Exited(world.Host(Cat("safehouse policy check ", file)), 1, cause));
    EXPECT_TRUE(Exited(world.Host(Cat("ln -sf ", file, " ~/.claude.json; safehouse mcp list")), 125,
                       cause));
  }
}

TEST_F(NamedFiles, AnEnvironmentFileThatWaitsIsGivenUp) {
  world.Setup("mkfifo ~/fifo");
  // It leaves none of the pipes open whose closing would otherwise be waited for.
  world.Write("~/waits", "exec cat ~/fifo >/dev/null 2>&1");
  const ProcessOutput output = world.Confined("echo ran", {"--env=~/waits"});
  EXPECT_TRUE(Exited(output, 125, Cat("--env: sourcing ", world.Path("~/waits"))));
  EXPECT_THAT(output.err, HasSubstr("did not finish within 10 s"));
  EXPECT_EQ(output.out, "");

  world.Write("~/asks", "read TOKEN");
  EXPECT_TRUE(Exited(world.Confined("true", {"--env=~/asks"}), 125, "no standard input"));
}

TEST_F(NamedFiles, AnEnvironmentFileMayLeaveAJobRunning) {
  world.Setup("mkfifo ~/fifo");
  world.Write("~/starts", "cat ~/fifo &\nV=set");
  EXPECT_TRUE(Exited(world.Confined("echo V=$V", {"--env=~/starts"}), 0, "V=set"));
  EXPECT_TRUE(Succeeded(world.Host(": > ~/fifo")));
}

TEST_F(NamedFiles, OnATerminalAnEnvironmentFileMayAsk) {
  world.Write("~/asks", "read -p 'Token: ' TOKEN </dev/tty");
  world.Write("~/person.py", R"(import os, pty
pid, terminal = pty.fork()
if pid == 0:
    os.execlp("safehouse", "safehouse", "run", "--env=~/asks", "sh", "-c", "echo got $TOKEN")
seen = b""
for awaited in [b"Token: ", b"still waiting for", b"got typed"]:
    while awaited not in seen:
        seen += os.read(terminal, 4096)
    if awaited.startswith(b"still"):
        os.write(terminal, b"typed\n")
)");
  EXPECT_TRUE(Succeeded(world.Host("python3 ~/person.py")));
}

class MemoryCap : public WorldTest {
 protected:
  void SetUp() override {
    if (kIsDarwin) GTEST_SKIP() << "macOS does not enforce `ulimit -v`";
  }

  // Each value takes two bytes.
  void WriteConfig(std::string_view before, size_t values, std::string_view after) const {
    std::string text(before);
    for (size_t i = 0; i < values; ++i) text += "0,";
    world.Write("~/.claude.json", Cat(text, "0", after));
  }

  [[nodiscard]] ProcessOutput Capped(int mebibytes, std::string_view command) const {
    return world.Host(Cat("ulimit -v ", mebibytes * 1024, "; safehouse ", command));
  }
};

TEST_F(MemoryCap, WhatIsNoServerTakesNoMoreRoomThanItsText) {
  // As a tree, these values alone would take over 200 MiB.
  WriteConfig(R"({"projects": {"/p": {"history": [)", 2'000'000,
              R"(], "mcpServers": {"found": {"command": "true"}}}}})");
  EXPECT_TRUE(Exited(Capped(100, "mcp list"), 0, "found"));
}

TEST_F(MemoryCap, AnEndlessListOfServersIsRefused) {
  WriteConfig(R"({"mcpServers": {"a": [)", 2'000'000, "]}}");
  EXPECT_TRUE(Exited(Capped(200, "mcp wrap --all"), 125, "hold more than 200000 values"));
}

TEST_F(MemoryCap, RunningOutIsSaidPlainly) {
  world.Setup("truncate -s 60M ~/.claude.json");
  EXPECT_TRUE(Exited(Capped(60, "mcp list"), 125, "safehouse: out of memory"));
}

}  // namespace
}  // namespace safehouse::test
