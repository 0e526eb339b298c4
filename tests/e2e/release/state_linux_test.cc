// A home that a release wrote opens whole, and all that it holds still works.
// scripts/make_home.sh says what is in it.
#include <sys/mount.h>

#include "frozen_release.h"

namespace safehouse::test {
namespace {

class State : public FrozenReleaseTest {
 protected:
  // The state names its home and install by their paths, so the world moves to where they were.
  void SetUp() override {
    if (!IsolateMachine()) GTEST_SKIP() << "run the tests as root to open a released state";
    const std::string archive = Frozen("home.tar.gz");
    ASSERT_TRUE(Succeeded(world.Host("cd ../.. && rm -r home && tar -xzp", archive)));
    ASSERT_EQ(mount(world.root.c_str(), "/srv", nullptr, MS_BIND, nullptr), 0) << "/srv: " << errno;
    mounted_ = true;
    const std::string root = world.root;
    for (std::string* path : {&world.root, &world.home, &world.project, &world.prefix, &world.state,
                              &world.environment["HOME"], &world.environment["PATH"]}) {
      path->replace(0, root.size(), "/srv");
    }
    real_prefix_ = root + "/prefix";
  }

  void TearDown() override {
    if (!mounted_) return;
    EXPECT_TRUE(Succeeded(world.Safehouse({"daemon", "stop"})));
    EXPECT_EQ(umount2("/srv", MNT_DETACH), 0);
    world.prefix = real_prefix_;
    world.environment["HOME"] = real_prefix_ + "/../home";
  }

  // Each object that the release printed is printed still, in its place and with the same values.
  void ExpectSameObjects(const std::string& name, const Strings& command,
                         bool may_have_more = false) const {
    const Strings released = LinesOf(Frozen(name));
    const std::vector<Json> today = world.Query(command);
    ASSERT_GE(today.size(), released.size()) << name;
    EXPECT_TRUE(may_have_more || today.size() == released.size()) << Json(today).dump(2);
    for (size_t i = 0; i < released.size(); ++i) {
      const Json object = Json::parse(released[i]);
      for (const auto& [key, value] : object.items()) {
        // These two are worded when they are printed.
        if (key == "fix" || key == "detail") continue;
        EXPECT_EQ(today[i].value(key, Json("<missing>")), value)
            << name << ":" << i + 1 << ": " << key;
      }
    }
  }

  // The session reads `open`, and the log says that `rule` keeps it from `closed`.
  void ExpectReadsOnly(const std::string& open, const std::string& closed, const std::string& rule,
                       const Strings& options = {}) const {
    const ProcessOutput output = world.Confined(
        "echo $SAFEHOUSE_SESSION; cat " + world.Path(open) + " " + world.Path(closed), options);
    ASSERT_EQ(output.status, 1) << output;
    const std::string session = LinesOf(output.out).at(0);
    EXPECT_EQ(output.out, session + "\n" + world.Read(open)) << output;
    const Strings query{"denials", "--session", session, "--target", world.Path(closed)};
    ASSERT_TRUE(Eventually([&] { return !world.Query(query).empty(); })) << output;
    EXPECT_THAT(world.Query(query).at(0).at("rule"), HasSubstr(rule));
  }

  Strings Spools() const { return LinesOf(world.Setup("find ~ -name '*.spool*'")); }

 private:
  bool mounted_ = false;
  std::string real_prefix_;
};

TEST_P(State, ListsItsSessionsAndDenials) {
  ExpectSameObjects("sessions.jsonl", {"sessions"});
  ExpectSameObjects("denials.jsonl", {"denials", "--all"});
  for (const Json& session : world.Query({"sessions"})) {
    const Json details = world.Query({"sessions", "show", session.at("id")}).at(0);
    EXPECT_THAT(details.at("policy").at("teams").dump(), HasSubstr("acme")) << session;
  }
}

TEST_P(State, ExplainsByTheStoredPolicyOfASession) {
  const std::string session = world.Query({"denials", "--target", "~/spooled"}).at(0).at("session");
  const auto why = [&](const char* path) {
    return world.Query({"why", "read", world.Path(path), "--session", session}).at(0);
  };
  EXPECT_EQ(why("~/approved/file").at("allowed"), true);
  EXPECT_THAT(why("~/vault/file").at("rule"), HasSubstr("acme"));
}

TEST_P(State, ExtendsItsAuditChain) {
  ExpectSameObjects("audit.jsonl", {"audit", "export"}, /*may_have_more=*/true);
  ASSERT_TRUE(Succeeded(world.Confined("true")));
  const Json last = Json::parse(LinesOf(Frozen("audit.jsonl")).back());
  const std::string head = last.at("sequence").dump() + ":" + last.at("hash").get<std::string>();
  const Json report = world.Query({"audit", "verify", "--head", head}).at(0);
  EXPECT_EQ(report.at("intact"), true) << report;
  EXPECT_EQ(report.at("damaged_databases"), Json::array());
  EXPECT_GT(report.at("records"), last.at("sequence"));
}

TEST_P(State, TakesInItsSpoolOnce) {
  ASSERT_EQ(Spools().size(), 1U);
  ASSERT_THAT(Frozen("audit.jsonl"), Not(HasSubstr("/srv/home/spooled")));
  for (int start = 0; start < 2; ++start) {
    ASSERT_TRUE(Succeeded(world.Safehouse({"daemon", "restart"})));
    const std::vector<Json> denials = world.Query({"denials", "--target", "~/spooled"});
    ASSERT_EQ(denials.size(), 1U);
    EXPECT_EQ(denials[0].at("count"), 1);
    EXPECT_EQ(world.Query({"sessions", "show", denials[0].at("session")}).at(0).at("state"),
              "ended");
    EXPECT_THAT(Spools(), IsEmpty());
  }
}

TEST_P(State, AppliesWhatWasApprovedAndNoMore) {
  ExpectReadsOnly("~/approved/file", "~/unapproved/file", "closed unless granted");
  EXPECT_EQ(world.Confined("cat ~/saved/file config/.env").out,
            world.Read("~/saved/file") + "TOKEN=redacted-by-safehouse\n");
}

TEST_P(State, HoldsTheTeamsLocksWithoutItsSource) {
  world.Setup("rm -r /srv/team");
  ExpectReadsOnly("~/sdk/file", "~/vault/file", "acme");
  ExpectReadsOnly("~/private/file", "~/vault/file", "acme", {"--policy", "acme:private"});
  ExpectReadsOnly("~/granted/file", "~/vault/file", "acme", {"--add-dirs-ro", world.home});
  const ProcessOutput forbidden = world.Confined("true", {"--enable", "docker"});
  EXPECT_EQ(forbidden.status, 125);
  EXPECT_THAT(forbidden.err, HasSubstr("forbidden by team acme v2"));
}

TEST_P(State, FollowsOnlyTheTeamsRotatedKey) {
  world.Setup(R"sh(cd /srv/team; mv acme published; mkdir acme
      printf 'name = "acme"\nversion = 3\n' >acme/team.toml
      safehouse team sign acme --key old-key)sh");
  const ProcessOutput refused = world.Safehouse({"team", "sync"});
  EXPECT_EQ(refused.status, 125);
  EXPECT_THAT(refused.err, HasSubstr("version 2 stays in force"));

  world.Setup(R"sh(cd /srv/team; rm -r acme; mv published acme
      sed -i 's/^version = 2/version = 3/' acme/team.toml
      safehouse team sign acme --key new-key)sh");
  EXPECT_EQ(world.Query({"team", "sync"}).at(0).at("version"), 3);
}

TEST_P(State, RemembersARepositoryThatLostItsGitFolder) {
  ExpectReadsOnly("~/src/billing/readme", "~/src/billing/customers/file", "acme",
                  {"--add-dirs-ro", world.Path("~/src")});
}

TEST_P(State, RemembersWhereALostSessionCouldWrite) {
  const std::string frozen = Json::parse(LinesOf(Frozen("audit.jsonl")).back()).at("time");
  if (world.Setup("date -u +%FT%T") < frozen) GTEST_SKIP() << "the clock is before " << frozen;
  world.Setup("ln -s ~/private ~/lost/link; ln -s ~/private ~/granted/link");
  EXPECT_TRUE(Succeeded(world.Confined("cat ~/private/file", {"--add-dirs-ro=~/granted/link"})));
  const ProcessOutput refused = world.Confined("true", {"--add-dirs-ro=~/lost/link"});
  EXPECT_EQ(refused.status, 125);
  EXPECT_THAT(refused.err, HasSubstr("a link made while a session could write there"));
}

TEST_P(State, BrokersItsSecrets) {
  const std::string output = world.Setup(R"sh(source /srv/scripts/lib.sh; start_mock_server
      safehouse run --policy ~/mock.toml --secret stored --secret fetched -- bash -c '
        get() { curl -sS -o /dev/null -w "%{http_code} " -H "$1" https://api.example.test:8443$2; }
        get "Authorization: Bearer $STORED_KEY" /allowed
        get "Authorization: Bearer $STORED_KEY" /other
        get "X-Key: $FETCHED_KEY" /other
        echo $STORED_KEY $FETCHED_KEY')sh");
  EXPECT_THAT(output, testing::StartsWith("200 403 200 "));
  EXPECT_THAT(output, Not(HasSubstr("-value")));
  EXPECT_EQ(world.Read("~/received"),
            "/allowed Bearer dummy-stored-value\n/other dummy-fetched-value\n");
}

TEST_P(State, ReviewsResumesAndAppliesItsCopy) {
  world.project = world.Path("~/copied");
  EXPECT_EQ(world.Query({"changes", "list"}).at(0).at("state"), "unapplied");
  Strings changes;
  for (const Json& change : world.Query({"changes", "diff"})) {
    changes.push_back(change.value("name", change.value("path", "")));
  }
  EXPECT_THAT(changes, ElementsAre("added", "deleted", "edited", "refs/heads/main"));
  EXPECT_THAT(world.Setup("safehouse changes diff last edited"), HasSubstr("-before\n+after\n"));
  EXPECT_EQ(world.Confined("cat added", {"--copy=last"}).out, "after\n");

  EXPECT_TRUE(Succeeded(world.Safehouse({"changes", "apply", "--yes"})));
  EXPECT_EQ(world.Setup("grep . *"),
            "added:after\napplied:after\nedited:after\nuntouched:before\n");
  EXPECT_EQ(world.Setup("git log --format=%s"), "Edit in the copy\nStart\n");
}

TEST_P(State, UndoesAnApplyOfTheRelease) {
  world.project = world.Path("~/copied");
  ASSERT_EQ(world.Read("applied"), "after\n");
  EXPECT_TRUE(Succeeded(world.Safehouse({"changes", "undo"})));
  EXPECT_EQ(world.Read("applied"), "before\n");
}

TEST_P(State, StartsItsWrappedServerConfinedAndUnwrapsIt) {
  EXPECT_EQ(world.Query({"mcp", "list"}).at(0).at("state"), "confined");
  const Json server = Json::parse(world.Read("~/.cursor/mcp.json"), nullptr, true,
                                  /*ignore_comments=*/true)["mcpServers"]["notes"];
  Strings command = server.at("args");
  command.insert(command.begin(), server.at("command"));
  world.environment["GREETING"] = server.at("env").at("GREETING");
  const ProcessOutput output = Must(CaptureProcess(world.Spec(command), {"", 120}));
  EXPECT_EQ(output.out, "hello confined\n") << output;
  EXPECT_THAT(output.err, HasSubstr("/srv/home/private/file: Permission denied"));

  EXPECT_TRUE(Succeeded(world.Safehouse({"mcp", "unwrap", "notes"})));
  EXPECT_EQ(world.Read("~/.cursor/mcp.json"), world.Read("~/mcp-before-wrapping.json"));
}

TEST_P(State, YieldsEveryJsonFieldAndExitStatus) {
  ExpectEveryLineOf("json_fields.txt", world.Host("bash /srv/scripts/json_fields.sh"));
}

TEST_P(State, HeedsEveryVariable) {
  ExpectEveryLineOf("variables.txt", world.Host("bash /srv/scripts/variables.sh"));
}

FOR_EVERY_RELEASE(State);

}  // namespace
}  // namespace safehouse::test
