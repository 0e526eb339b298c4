#include "lib/base/file_edits.h"
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

class ConcurrentEdits : public WorldTest {
 protected:
  // Starts them all while `directory` is locked, so that each has read what it reads before it
  // takes the lock. Then lets them go, and expects each to succeed.
  void RunTogether(std::string_view directory, const Strings& scripts) {
    UniqueFd lock = Must(LockDirectory(world.Path(directory)));
    std::map<std::string, pid_t> running;
    for (const std::string& script : scripts) {
      const std::string log = Cat("~/log", ++started_);
      running[log] = Must(StartProcess(world.Spec({"bash", "-c", Cat(script, " 2>", log)})));
    }
    for (const auto& entry : running) {
      const auto waits = [&] {
        return world.Read(entry.first).find("to unlock") != std::string::npos;
      };
      EXPECT_TRUE(Eventually(waits)) << world.Read(entry.first);
    }
    lock.Reset();
    for (const auto& [log, pid] : running) EXPECT_EQ(WaitForExit(pid), 0) << world.Read(log);
  }

 private:
  int started_ = 0;
};

TEST_F(ConcurrentEdits, EveryWrapAndUnwrapHolds) {
  world.Write("~/dotfiles/mcp.json", R"({"mcpServers": {
      "a": {"command": "true"}, "b": {"command": "true"}, "c": {"command": "true"}}})");
  world.Setup("mkdir ~/.cursor; ln -s ../dotfiles/mcp.json ~/.cursor; safehouse mcp wrap c");
  RunTogether("~/dotfiles", {"safehouse mcp wrap a", "safehouse mcp wrap b", "safehouse mcp wrap b",
                             "safehouse mcp unwrap c"});
  Strings states;
  for (const Json& server : world.Query({"mcp", "list"})) states.push_back(server["state"]);
  EXPECT_THAT(states, ElementsAre("confined", "confined", "unconfined"));
}

TEST_F(ConcurrentEdits, EverySavedGrantHolds) {
  world.Setup("mkdir ~/a ~/b");
  RunTogether(world.project, {"safehouse allow read ~/a --save project",
                              "safehouse allow read ~/b --save project"});
  EXPECT_TRUE(Succeeded(world.Host("safehouse why read ~/a && safehouse why read ~/b")));
}

TEST_F(ConcurrentEdits, EveryTrustedWorkdirHolds) {
  world.Setup("mkdir -p ~/a ~/b ~/.config/safehouse");
  RunTogether("~/.config/safehouse",
              {"safehouse profile --always-trust-workdir-config --workdir ~/a",
               "safehouse profile --always-trust-workdir-config --workdir ~/b"});
  EXPECT_THAT(SplitList(world.Read("~/.config/safehouse/trusted-workdirs"), '\n'),
              testing::UnorderedElementsAre(world.Path("~/a"), world.Path("~/b")));
}

TEST_F(ConcurrentEdits, SecretsAreSetAndRemovedInTurn) {
  world.Setup("safehouse secret set github --command true");
  RunTogether(world.state + "/secrets",
              {"safehouse secret set openai --command true", "safehouse secret remove github"});
  const std::vector<Json> secrets = world.Query({"secret", "list"});
  ASSERT_EQ(secrets.size(), 1U);
  EXPECT_EQ(secrets[0]["name"], "openai");
}

TEST_F(ConcurrentEdits, ASetIsSignedByOneCommandAtATime) {
  world.Setup("safehouse team init ~/acme; safehouse team keygen ~/key");
  RunTogether("~/acme", Strings(2, "safehouse team sign ~/acme --key ~/key"));
  EXPECT_TRUE(Succeeded(world.Host("safehouse team join ~/acme --key ~/key.pub")));
}

}  // namespace
}  // namespace safehouse::test
