// The record answers "what did the agent do?"
#include "tests/support/tree_description.h"
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

class Record : public WorldTest {
 protected:
  std::vector<Json> Exported(std::string_view kind, Strings options = {}) const {
    EXPECT_TRUE(Eventually([&] { return world.Query({"sessions", "--running"}).empty(); }));
    options.insert(options.begin(), {"audit", "export"});
    std::vector<Json> records = world.Query(options);
    std::erase_if(records, [&](const Json& record) { return record["kind"] != kind; });
    return records;
  }
};

TEST_F(Record, SaysWhereASessionStartedWhatItChangedAndHowItEnded) {
  world.Setup(kSmallRepository +
              "git checkout -qb topic; git pack-refs --all; git remote add origin "
              "https://ann:pass-word@git.example.test/a.git");
  const std::string commit(Trim(world.Setup("git rev-parse HEAD")));
  EXPECT_EQ(world
                .Confined("echo x >> numbers; rm other; touch made brief; rm brief; git commit "
                          "-qam two; exit 3",
                          {"--enable=clipboard"})
                .status,
            3);
  const Json start = Exported("session.start").at(0);
  EXPECT_EQ(start["repository"], Json({{"remote", "https://git.example.test/a.git"},
                                       {"branch", "topic"},
                                       {"commit", commit}}));
  EXPECT_EQ(start["features"], Json::array({"clipboard"}));
  EXPECT_EQ(start["guarantees"]["files"], true);
  const Json files = Exported("files").at(0);
  EXPECT_EQ(Json({files["created"], files["changed"], files["deleted"]}).flatten(),
            Json({{"/0/0", world.Path("made")},
                  {"/1/0", world.Path("numbers")},
                  {"/2/0", world.Path("other")}}));
  // Before Linux 6.15 the shell may take the status first.
  EXPECT_THAT(Exported("session.end").at(0)["exit_status"],
              ::testing::AnyOf(Json(3), Json(nullptr)));
  EXPECT_TRUE(Succeeded(world.Safehouse({"audit", "verify"})));
}

TEST_F(Record, HasTheExitStatusOfACommandThatNobodyHasWaitedFor) {
  const pid_t pid = Must(StartProcess(
      world.Spec({world.prefix + "/bin/safehouse", "run", "--", "sh", "-c", "kill -TERM $$"})));
  ASSERT_TRUE(Eventually([&] { return !Exported("session.end").empty(); }));
  EXPECT_EQ(world.Query({"sessions"}).at(0)["exit_status"], 143);
  EXPECT_EQ(WaitForExit(pid), 143);
}

TEST_F(Record, HasEachCommandWithoutSecretsOrFileContents) {
  if (kIsDarwin) GTEST_SKIP() << "no command is seen there";
  world.environment["DEPLOY_TOKEN"] = "plain-shaped-value";
  world.environment["OTHER_KEY"] = "redacted";
  world.Write(
      "agent.sh",
      R"sh(sh -c 'ls --password hunter-two "$DEPLOY_TOKEN"; ls -u ann:open-sesame; :' 2>/dev/null
sh -c 'echo "content-of-the-file; x" > a; cat > notes <<END
content-of-the-file
END'
:)sh");
  ASSERT_TRUE(Succeeded(
      world.Safehouse({"run", "--env-pass", "DEPLOY_TOKEN,OTHER_KEY", "--", "bash", "agent.sh"})));
  const std::vector<Json> commands = Exported("command");
  ASSERT_EQ(commands.size(), 5);
  EXPECT_EQ(commands[1]["command"], Json({"ls", "--password", "<redacted>", "<redacted>"}));
  EXPECT_EQ(commands[3]["command"], Json({"sh", "-c", "echo ... > a; cat > notes <<END ..."}));
  EXPECT_EQ(Json({commands[0]["by_agent"], commands[1]["by_agent"]}), Json({true, false}));
  const std::string all =
      world.Setup("safehouse audit export; safehouse audit export --format csv");
  for (const char* hidden :
       {"hunter-two", "plain-shaped-value", "open-sesame", "content-of-the-file"}) {
    EXPECT_THAT(all, Not(HasSubstr(hidden)));
  }
}

TEST_F(Record, HasEachAddressThatAnOpenNetworkReached) {
  if (kIsDarwin || !IsolateMachine())
    GTEST_SKIP() << "it needs a network of the test's own, on Linux";
  ASSERT_TRUE(Succeeded(world.Confined("for n in 1 2; do (: >/dev/udp/127.0.0.1/4567); done")));
  const std::vector<Json> addresses = Exported("address");
  ASSERT_EQ(addresses.size(), 1);
  EXPECT_EQ(addresses[0]["target"], "127.0.0.1:4567");
}

TEST_F(Record, IsFilteredByDirectoryAndTime) {
  world.Setup("mkdir sub ../project-two; safehouse run -- echo first");
  // The log has two sessions' records in the order in which the daemon read them.
  ASSERT_EQ(Exported("session.end").size(), 1);
  world.Setup("cd sub; safehouse run -- echo below");
  const std::string between =
      Exported("session.end").at(1)["time"].get<std::string>().replace(23, 1, "999Z");
  world.Setup("cd ../project-two; safehouse run -- echo beside");
  const auto words = [&](const Strings& options) {
    const auto word = [](const Json& session) { return session["command"][1].get<std::string>(); };
    Strings exported = Mapped(Exported("session.start", options), word);
    Strings listing = options;
    listing.insert(listing.begin(), "sessions");
    EXPECT_EQ(Mapped(world.Query(listing), word), exported);
    return exported;
  };
  EXPECT_THAT(words({"--dir", "."}), ElementsAre("first", "below"));
  EXPECT_THAT(words({"--dir", "/", "--since", between}), ElementsAre("beside"));
  EXPECT_THAT(words({"--until", between, "--dir", "sub"}), ElementsAre("below"));
  EXPECT_THAT(words({"--until", "1h"}), IsEmpty());
}

}  // namespace
}  // namespace safehouse::test
