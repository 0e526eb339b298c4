#include <csignal>

#include "daemon/store/database.h"
#include "lib/base/quoting.h"
#include "lib/ipc/daemon_contract.h"
#include "tests/e2e/audit/recorded_session.h"
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

class AuditCommands : public WorldTest {
 protected:
  RecordedSession Session(const std::string& id, const std::string& workdir = "/work") {
    return {world.state, id, world.account.uid, workdir};
  }

  Strings Targets(Strings options) {
    options.insert(options.begin(), "denials");
    Strings targets;
    for (const Json& denial : world.Query(options)) targets.push_back(denial["target"]);
    return targets;
  }

  void KillDaemon() { KillAndAwait(Must(RunningDaemon(world.state))); }

  void EditDatabase(const std::string& sql) {
    world.Setup("safehouse daemon stop");
    Must(Must(Database::Open(database))->RunScript(sql));
  }

  const std::string database = world.state + "/safehouse.db";
};

TEST_F(AuditCommands, DenialsFoldsAndFilters) {
  const int64_t an_hour_ago = NowMicros() - 3600000000;
  v1::Event probe = DenialOf("/probe");
  probe.mutable_denial()->set_quiet(true);
  Session("aaaa", world.project + "/sub")
      .Add({DenialOf("/old", v1::OPERATION_READ, an_hour_ago),
            DenialOf("/a/x", v1::OPERATION_READ, an_hour_ago), DenialOf("/a/x"), probe})
      .Add({DenialOf("/a/x")})
      .Add({DenialOf("/ab", v1::OPERATION_WRITE)})
      .End();
  Session("aabb").Add({DenialOf("example.com:443", v1::OPERATION_CONNECT)}).End();

  EXPECT_THAT(Targets({}), ElementsAre("/old", "/a/x", "/ab", "example.com:443"));
  EXPECT_THAT(Targets({"--all"}), ElementsAre("/old", "/probe", "/a/x", "/ab", "example.com:443"));
  EXPECT_THAT(Targets({"--limit", "2"}), ElementsAre("/ab", "example.com:443"));
  EXPECT_THAT(Targets({"--session", "last"}),
              ElementsAre("/old", "/a/x", "/ab"));  // this project's
  EXPECT_THAT(Targets({"--session", "AAA", "--since", "10m"}), ElementsAre("/a/x", "/ab"));
  EXPECT_THAT(Targets({"--since", FormatTimestamp(an_hour_ago + 1000)}), ::testing::SizeIs(3));
  EXPECT_THAT(Targets({"--since", FormatTimestamp(an_hour_ago + 1000).substr(0, 23) + "+01:00"}),
              ::testing::SizeIs(4));
  EXPECT_THAT(Targets({"--dir", "."}), ElementsAre("/old", "/a/x", "/ab"));
  EXPECT_THAT(Targets({"--operation", "write, Connect"}), ElementsAre("/ab", "example.com:443"));
  EXPECT_THAT(Targets({"--target", "/a"}), ElementsAre("/a/x"));
  EXPECT_THAT(Targets({"--target", "ample"}), ElementsAre("example.com:443"));
  EXPECT_EQ(world.Query({"denials", "--target", "/a"}).at(0)["count"], 3);
  EXPECT_EQ(world.Query({"denials", "--target", "/a", "--since", "10m"}).at(0)["count"], 2);
  EXPECT_THAT(world.Safehouse({"denials"}).out, HasSubstr("read /a/x  x3\n"));

  for (const std::string wrong :
       {"--since=soon", "--since=5", "--since=-5m", "--since=2030-01-01T00:00:00", "--limit=-1",
        "--operation=eat", "--session=aa", "--session=ff", "--session="}) {
    const ProcessOutput output = world.Safehouse({"denials", wrong});
    EXPECT_EQ(output.status, 125) << wrong;
    EXPECT_THAT(output.err, HasSubstr("fix:")) << wrong;
  }
}

TEST_F(AuditCommands, HostileNamesStayText) {
  const std::string name = "=cmd|\"x\",\x1b]0;t\a\r\n\xff\xe2\x80\xae\xc2\x9b";
  v1::Event event = DenialOf("/" + name);
  v1::Denial& denial = *event.mutable_denial();
  for (std::string* field : {denial.mutable_process(), denial.mutable_action(),
                             denial.mutable_rule(), denial.mutable_fix()}) {
    *field = name;
  }
  v1::Event program;
  program.mutable_program()->set_path(name);
  Session("aa", "/" + name).Add({event, program}).End();

  for (const Strings& command : std::vector<Strings>{
           {"denials"}, {"sessions"}, {"sessions", "show"}, {"policy", "suggest"}}) {
    const ProcessOutput output = world.Safehouse(command);
    EXPECT_THAT(output.out, HasSubstr("\\x1b]0;t\\x07\\x0d\\x0a\\xff")) << output;
    for (const std::string_view line : Split(output.out, '\n')) EXPECT_EQ(Printable(line), line);
    EXPECT_THAT(world.Query(command), ::testing::SizeIs(1));
  }
  EXPECT_THAT(world.Query({"audit", "export"}).at(1)["process"].get<std::string>(),
              HasSubstr("\r\n\uFFFD"));
  const std::string csv = world.Safehouse({"audit", "export", "--format", "csv"}).out;
  EXPECT_EQ(SplitLines(csv).size(), 5);
  EXPECT_THAT(csv, HasSubstr(",\"'=cmd|\"\"x\"\",\\x1b"));
  EXPECT_THAT(csv, Not(HasSubstr(",\"=")));
}

TEST_F(AuditCommands, SessionsHaveStates) {
  RecordedSession running = Session("aa");
  RecordedSession killed = Session("bb");
  Session("cc").End();
  v1::Event failure;
  failure.mutable_ended()->set_launch_failure("no such command");
  Session("dd").Add({failure});
  const auto states = [&](const Strings& command) {
    Strings found;
    for (const Json& session : world.Query(command)) found.push_back(session["state"]);
    return found;
  };
  EXPECT_THAT(states({"sessions"}), ElementsAre("running", "running", "ended", "failed"));
  killed.Die();
  EXPECT_THAT(states({"sessions", "list"}), ElementsAre("running", "lost", "ended", "failed"));
  EXPECT_THAT(states({"sessions", "--limit", "1"}), ElementsAre("running", "failed"));
  EXPECT_THAT(states({"sessions", "--running"}), ElementsAre("running"));
  EXPECT_EQ(world.Query({"sessions", "show", "dd"}).at(0)["failure"], "no such command");
  EXPECT_EQ(world.Query({"sessions", "stop", "cc"}).at(0)["stopped"], false);
}

TEST_F(AuditCommands, EachDenialArrivesOnceThoughTheDaemonIsKilledAsItWorks) {
  RecordedSession session = Session("aa");
  for (int round = 0; round < 8; ++round) {
    world.Setup("safehouse daemon start");
    const std::string before = WriteStamp(database + "-wal");
    session.AddDenials(1000);
    // Every other kill comes as soon as the daemon begins to store them.
    ASSERT_TRUE(
        Eventually([&] { return round % 2 == 0 || WriteStamp(database + "-wal") != before; },
                   std::chrono::microseconds(50)));
    KillDaemon();
    session.AddDenials(50);
  }
  session.End();
  const std::vector<Json> denials = world.Query({"denials", "--limit", "0"});
  ASSERT_EQ(denials.size(), 8400);
  for (size_t i = 0; i < denials.size(); ++i) {
    ASSERT_EQ(denials[i]["target"], Cat("/data/", i));
    ASSERT_EQ(denials[i]["count"], 1);
  }
  EXPECT_EQ(world.Query({"audit", "verify"}).at(0)["records"], 8402);
}

TEST_F(AuditCommands, FollowStreamsAndOutlivesAKilledDaemon) {
  RecordedSession session = Session("aa");
  session.Add({DenialOf("/before")});
  const pid_t follower = Must(StartProcess(world.Spec(
      {"bash", "-c", "exec safehouse denials --follow --operation read --json >out 2>err"})));
  const auto shows = [&](const char* target) {
    return Eventually([&] { return world.Read("out").find(target) != std::string::npos; });
  };
  EXPECT_TRUE(shows("/before"));
  session.Add({DenialOf("/filtered", v1::OPERATION_WRITE), DenialOf("/during")});
  EXPECT_TRUE(shows("/during"));
  KillDaemon();
  session.Add({DenialOf("/after")});
  EXPECT_TRUE(shows("/after"));
  world.Setup("safehouse daemon stop");
  EXPECT_EQ(WaitForExit(follower), 125);
  EXPECT_THAT(world.Read("err"), HasSubstr("the daemon was stopped"));
  const std::string out = world.Read("out");
  EXPECT_EQ(SplitLines(out).size(), 3) << out;
}

TEST_F(AuditCommands, VerifyAndExportAgreeOnTheChain) {
  Session("aa").AddDenials(1200).End();
  Session("bb").End();
  const std::string head = world.Query({"audit", "verify"}).at(0)["head"];
  const std::vector<Json> records = world.Query({"audit", "export"});
  ASSERT_EQ(records.size(), 1204);
  EXPECT_EQ(records[0]["kind"], "session.start");
  EXPECT_EQ(head, "1204:" + records.back()["hash"].get<std::string>());
  EXPECT_EQ(world.Query({"audit", "export", "--after", "1201"}).size(), 3);
  EXPECT_EQ(world.Query({"audit", "export", "--session", "bb"}).size(), 2);
  EXPECT_TRUE(Succeeded(world.Safehouse({"audit", "verify", "--head", head})));
  EXPECT_EQ(world.Safehouse({"audit", "verify", "--head", "7" + head.substr(4)}).status, 1);
  EXPECT_EQ(world.Safehouse({"audit", "verify", "--head", "7"}).status, 125);

  EditDatabase("DELETE FROM records WHERE sequence = 77");
  const ProcessOutput broken = world.Safehouse({"audit", "verify"});
  EXPECT_EQ(broken.status, 1);
  EXPECT_EQ(broken.out, "broken: record 77 is missing\n");
}

TEST_F(AuditCommands, TheDaemonKeepsOnlyTheDaysThatItIsToldTo) {
  world.Write("~/.config/safehouse/daemon.toml", "[audit]\nkeep_days = 2\n");
  RecordedSession(world.state, "aa", world.account.uid, "/", NowMicros() - 3 * 86400000000).End();
  Session("bb").End();
  world.Write(world.state + "/originals/new", "");
  world.Setup("touch -t 200101010000 " + ShellQuote(world.state) +
              "/originals/old; safehouse daemon start");
  EXPECT_TRUE(Eventually([&] { return !world.Exists(world.state + "/originals/old"); }));
  EXPECT_TRUE(world.Exists(world.state + "/originals/new"));
  EXPECT_EQ(world.Query({"sessions"}).size(), 1);
  EXPECT_EQ(world.Query({"audit", "verify"}).at(0)["removed_by_retention"], 2);
}

TEST_F(AuditCommands, ADamagedDatabaseIsSetAsideWhole) {
  RecordedSession running = Session("aa");
  running.AddDenials(3);
  world.Setup("safehouse denials; safehouse daemon stop; rm -f " + ShellQuote(database) + "-*");
  const std::string junk(8192, 'j');
  world.Write(database, junk, 0600);
  const ProcessOutput output = world.Safehouse({"sessions"});
  EXPECT_TRUE(Succeeded(output));
  EXPECT_THAT(output.err, HasSubstr("the database was damaged; it is kept as"));
  const Json kept = world.Query({"daemon", "status"}).at(0)["damaged_databases"];
  EXPECT_EQ(world.Read(kept.at(0).get<std::string>()), junk);
  EXPECT_EQ(Targets({}).size(), 3) << "a running session is taken in again";
  EXPECT_EQ(world.Query({"audit", "export"}).at(0)["kind"], "database.damaged");
}

TEST_F(AuditCommands, DamageDeepInTheDatabaseIsSetAsideWhenItIsMet) {
  Session("aa").AddDenials(3000).End();
  world.Setup("safehouse denials; safehouse daemon stop");
  std::string bytes = world.Read(database);
  bytes.replace(bytes.size() / 8192 * 4096, 40960, 40960, 'j');
  world.Write(database, bytes, 0600);
  const ProcessOutput met = world.Safehouse({"audit", "verify"});
  EXPECT_EQ(met.status, 125) << met;
  EXPECT_THAT(met.err, HasSubstr("malformed"));
  const Json report = world.Query({"audit", "verify"}).at(0);
  EXPECT_EQ(report["intact"], true);
  EXPECT_TRUE(world.Read(report["damaged_databases"].at(0).get<std::string>()) == bytes);
}

TEST_F(AuditCommands, ADaemonThatMeetsDamageWhileStartingIsStartedAgain) {
  if (kIsDarwin) GTEST_SKIP() << "it needs LD_PRELOAD";
  world.Setup("safehouse daemon start; safehouse daemon stop");
  // A table that opening the database does not read, and that the exporter reads at once.
  const int64_t page =
      Must(Must(Database::Open(database))
               ->QueryInteger("SELECT rootpage FROM sqlite_master WHERE name = 'exports'"));
  std::string bytes = world.Read(database);
  bytes.replace((page - 1) * 4096, 4096, 4096, 'j');
  world.Write(database, bytes, 0600);
  // The first daemon is held back from listening until it ends, so that the damage always comes
  // first. A tracer cannot do that: it would hold back the daemon's exit too.
  world.Write("hold.c", "int pause(void);\nint bind(void) { for (;;) pause(); }\n");
  world.Setup("cc -shared -fPIC -o ~/hold.so hold.c; cd ../../prefix/bin; mv safehoused real");
  world.Write(world.prefix + "/bin/safehoused", R"(#!/bin/sh
echo started >>~/starts
mkdir ~/once 2>/dev/null || exec "${0%/*}/real" "$@"
LD_PRELOAD=$HOME/hold.so ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 exec "${0%/*}/real" "$@"
)",
              0755);

  const ProcessOutput output = world.Confined("echo ran");
  EXPECT_EQ(output.out, "ran\n") << output;
  EXPECT_THAT(output.err, HasSubstr("the database was damaged; it is kept as"));
  EXPECT_EQ(world.Read("~/starts"), "started\nstarted\n");
  const std::string log = world.Read(DaemonLogPath(world.state));
  EXPECT_EQ(log.find("stopping"), log.rfind("stopping")) << "the first one came to serve";
}

TEST_F(AuditCommands, ADatabaseFromANewerVersionIsRefusedUntouched) {
  world.Setup("safehouse daemon start");
  EditDatabase("PRAGMA user_version = 999");
  const std::string before = world.Read(database);
  const ProcessOutput output = world.Safehouse({"denials"});
  EXPECT_EQ(output.status, 125);
  EXPECT_THAT(output.err, HasSubstr("written by a newer Safehouse"));
  EXPECT_TRUE(world.Read(database) == before);
}

}  // namespace
}  // namespace safehouse::test
