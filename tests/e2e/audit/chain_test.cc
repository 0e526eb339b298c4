#include <rapidcheck.h>

#include <set>

#include "daemon/audit/chain.h"
#include "daemon/audit/queries.h"
#include "daemon/audit/retention.h"
#include "daemon/audit/spool_ingest.h"
#include "lib/base/files.h"
#include "lib/base/sha256.h"
#include "tests/e2e/audit/recorded_session.h"
#include "tests/support/scratch.h"

namespace safehouse::test {
namespace {

int64_t DaysAgo(int64_t days) { return NowMicros() - days * 86400 * 1000000; }

// The daemon's audit log, without the daemon.
struct Ledger {
  RecordedSession Session(const std::string& id, int64_t time = NowMicros()) {
    return {state.path(), id, getuid(), "/work", time};
  }
  void Drain() { Must(SpoolIngest(*store, limits, state.path()).Drain()); }
  void Retain() {
    Drain();
    Must(ApplyRetention(*store, limits));
  }
  void Tamper(const std::string& sql) {
    Must(store->Write([&](Database& database) { return database.RunScript(sql); }));
  }
  int64_t Count(const std::string& sql) {
    return Must(store->Query([&](Database& database) { return database.QueryInteger(sql); }));
  }
  v1::VerifyResponse Verify(const v1::ChainPoint& expected = {}) {
    v1::VerifyRequest request;
    *request.mutable_expected() = expected;
    return Must(store->Query([&](Database& database) { return VerifyChain(database, request); }));
  }
  v1::DenialBatch Denials(const std::string& session) {
    v1::DenialQuery query;
    query.set_session(session);
    return Must(store->Query([&](Database& database) { return RecentDenials(database, query); }));
  }
  v1::SessionSummary Summary(const std::string& id) {
    return Must(store->Query([&](Database& database) { return DescribeSession(database, id); }))
        .summary();
  }

  ScratchDirectory state;
  AuditLimits limits;
  std::unique_ptr<Store> store = Must(Store::Open(state.path()));
};

TEST(Chain, NamesTheFirstRecordThatWasTamperedWith) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"UPDATE records SET body = replace(body, '/data/3', '/data/x') WHERE sequence = 5",
       "5 was altered"},
      {"UPDATE records SET time = time - 1 WHERE sequence IN (4, 7)", "4 was altered"},
      {"UPDATE records SET session = 'other' WHERE sequence = 3", "3 was altered"},
      {"UPDATE records SET quiet = 1 WHERE sequence = 6", "6 was altered"},
      {"UPDATE records SET quiet = NULL WHERE sequence = 6", "6 was altered"},
      {"UPDATE records SET fold = NULL WHERE sequence = 6", "6 was altered"},
      {"UPDATE records SET repeats = 0 WHERE sequence = 2", "2 was altered"},
      {"DELETE FROM records WHERE sequence = 4", "4 is missing"},
      {"DELETE FROM records WHERE sequence = 1", "1 is missing"},
      {"DELETE FROM records WHERE sequence >= 9", "9 is missing"},
      {"DELETE FROM records", "1 is missing"},
      {"UPDATE records SET sequence = -sequence WHERE sequence IN (3, 4);"
       "UPDATE records SET sequence = 7 + sequence WHERE sequence < 0",
       "3 was altered or moved"},
      {"INSERT INTO records SELECT 11, time, session, kind, body, hash, fold, quiet, repeats "
       "FROM records WHERE sequence = 2",
       "11 was inserted"},
      {"UPDATE chain SET base_sequence = 3, base_hash = (SELECT hash FROM records WHERE sequence = "
       "3);"
       "DELETE FROM records WHERE sequence <= 3",
       "1 is missing"},
      {"UPDATE session_policies SET policy = x''", "1 starts a session whose stored policy"},
      {"DELETE FROM sessions", "1 starts a session whose entry"},
  };
  for (const auto& [sql, problem] : cases) {
    Ledger ledger;
    ledger.Session("aa").AddDenials(8).End();
    ledger.Drain();
    ASSERT_EQ(ledger.Verify().problem(), "");
    ASSERT_EQ(ledger.Verify().records(), 10);
    ledger.Tamper(sql);
    EXPECT_THAT(ledger.Verify().problem(), HasSubstr("record " + problem)) << sql;
  }
}

TEST(Chain, AcceptsNoErasureThatRetentionDidNotRecord) {
  Ledger ledger;
  ledger.Session("aa").AddDenials(3).End();
  ledger.Drain();
  const auto body = Must(ledger.store->Query([](Database& database) {
    return database.QueryBytes("SELECT body FROM records WHERE sequence = 3");
  }));
  ledger.Tamper(Cat("INSERT INTO erased_records SELECT sequence, time, session, kind, x'",
                    Sha256Hex(*body),
                    "', hash FROM records WHERE sequence = 3;"
                    "DELETE FROM records WHERE sequence = 3"));
  EXPECT_EQ(ledger.Verify().problem(), "record 3 was erased, and not by retention");
}

TEST(Chain, OnlyAKeptHeadShowsARewrite) {
  Ledger ledger;
  ledger.Session("aa").AddDenials(3).End();
  ledger.Drain();
  const v1::ChainPoint kept = ledger.Verify().head();
  ledger.Session("bb").End();
  ledger.Drain();
  EXPECT_EQ(ledger.Verify(kept).problem(), "");

  Ledger forged;
  forged.Session("aa").End();
  forged.Drain();
  EXPECT_EQ(forged.Verify().problem(), "");
  EXPECT_THAT(forged.Verify(kept).problem(), HasSubstr("record 3 is missing"));
  forged.Session("cc").AddDenials(5).End();
  forged.Drain();
  EXPECT_THAT(forged.Verify(kept).problem(), HasSubstr("not the head that you kept"));
}

TEST(Ingest, StoresAPolicyOnceAndTakesSessionsInTurn) {
  Ledger ledger;
  ledger.Session("aa").AddDenials(6000).End();
  ledger.Session("bb").AddDenials(1).End();
  ledger.Drain();
  EXPECT_EQ(ledger.Count("SELECT count(*) FROM session_policies"), 1);
  EXPECT_LT(ledger.Count("SELECT max(sequence) FROM records WHERE session = 'bb'"), 3000);
  EXPECT_EQ(ledger.Summary("aa").denials(), 6000);
  EXPECT_THAT(Must(ListDirectory(SessionsDirectory(ledger.state.path()))), IsEmpty());
}

TEST(Ingest, CountsWhatIsPastASessionsShareButKeepsSensitiveDenials) {
  Ledger ledger;
  ledger.limits.max_bytes = 1 << 20;
  v1::Event key = DenialOf("/home/someone/.ssh/key", v1::OPERATION_READ, DaysAgo(-1));
  key.mutable_denial()->set_sensitive(true);
  ledger.Session("aa").AddDenials(3000).Add({key}).End();
  ledger.Drain();
  const v1::DenialBatch batch = ledger.Denials("aa");
  const uint64_t unrecorded = ledger.Summary("aa").unrecorded_denials();
  EXPECT_LT(batch.denials_size(), 500);
  EXPECT_EQ(batch.denials_size() + unrecorded, 3001);
  EXPECT_EQ(batch.denials().rbegin()->denial().target(), "/home/someone/.ssh/key");
  ASSERT_EQ(batch.warnings_size(), 1);
  EXPECT_THAT(batch.warnings(0).text(), HasSubstr(Cat(unrecorded, " more denials")));
}

TEST(Ingest, KeepsWhatPrecedesDamageAndLeavesNewerFormatsAlone) {
  Ledger ledger;
  const auto append = [&](const std::string& id, std::string_view bytes) {
    const UniqueFd spool =
        Must(OpenFile(SpoolPath(ledger.state.path(), id), O_WRONLY | O_APPEND | O_CREAT));
    Must(WriteAll(spool.get(), bytes));
  };
  ledger.Session("torn").AddDenials(2).Die();
  append("torn", std::string_view("\x40\0\0\0half", 8));
  ledger.Session("junk").AddDenials(2).Die();
  append("junk", "\xff\xff\xff\xffjunk");
  append("empty", "");
  append("newer", "safehouse-spool 2\nwhatever");
  ledger.Drain();
  for (const char* id : {"torn", "junk"}) {
    EXPECT_EQ(ledger.Summary(id).state(), v1::SESSION_STATE_LOST) << id;
    EXPECT_EQ(ledger.Summary(id).denials(), 2) << id;
  }
  std::set<std::string> left;
  for (const auto& entry : Must(ListDirectory(SessionsDirectory(ledger.state.path()))))
    left.insert(entry.name);
  EXPECT_THAT(left, ElementsAre("empty.spool.damaged", "junk.spool.damaged", "newer.spool"));
  EXPECT_EQ(ledger.Verify().problem(), "");
}

TEST(Retention, RemovesOldSessionsAroundOneThatStillRuns) {
  Ledger ledger;
  ledger.Session("a-old", DaysAgo(200)).AddDenials(3).End();
  ledger.Drain();
  RecordedSession running = ledger.Session("b-runs", DaysAgo(150));
  ledger.Session("c-old", DaysAgo(100)).AddDenials(3).End();
  ledger.Session("d-new", DaysAgo(89)).AddDenials(3).End();
  Must(ledger.store->Write(
      [](Database& database) { return AppendAuditNote(database, {"team.join"}); }));
  ledger.Drain();
  const v1::ChainPoint kept = ledger.Verify().head();
  ledger.Retain();
  EXPECT_EQ(ledger.Count("SELECT count(*) FROM sessions"), 2);
  EXPECT_EQ(ledger.Count("SELECT count(*) FROM records WHERE session LIKE '%old'"), 0);
  EXPECT_EQ(ledger.Count("SELECT count(*) FROM records WHERE kind = 1"), 1);
  EXPECT_EQ(ledger.Denials("d-new").denials_size(), 3);
  EXPECT_EQ(ledger.Verify(kept).problem(), "");
  EXPECT_EQ(ledger.Verify().removed_by_retention(), 10);

  const int64_t head = ledger.Verify().head().sequence();
  ledger.Retain();
  EXPECT_EQ(ledger.Verify().head().sequence(), head) << "an idle pass writes nothing";
}

TEST(Retention, AFloodLosesItsOwnRecordsAndNobodyElses) {
  Ledger ledger;
  ledger.Session("aa", DaysAgo(30)).AddDenials(20).End();
  ledger.Drain();
  v1::Event long_named = DenialOf(std::string(2000, 'x'));
  ledger.Session("flood").Add(std::vector(3000, long_named)).End();
  ledger.Session("zz").AddDenials(20).End();
  ledger.Drain();
  ledger.limits.max_bytes = 1 << 20;
  ledger.Retain();
  EXPECT_EQ(ledger.Denials("aa").denials_size(), 20);
  EXPECT_EQ(ledger.Denials("zz").denials_size(), 20);
  EXPECT_EQ(ledger.Denials("flood").denials(0).denial().count() +
                ledger.Summary("flood").unrecorded_denials(),
            3000);
  EXPECT_LE(Must(ReadFile(ledger.state / "safehouse.db", 64 * kMebibyte)).size(), kMebibyte);
  EXPECT_EQ(ledger.Verify().problem(), "");
}

TEST(Retention, RemovesTheOldestWhenNoSessionIsLarge) {
  Ledger ledger;
  for (int i = 100; i < 220; ++i) ledger.Session(Cat(i), NowMicros() + i).AddDenials(60).End();
  ledger.Drain();
  ledger.limits.max_bytes = 1 << 20;
  ledger.Retain();
  EXPECT_EQ(ledger.Count("SELECT count(*) FROM sessions WHERE id = '100'"), 0);
  EXPECT_GT(ledger.Count("SELECT count(*) FROM sessions"), 40);
  EXPECT_EQ(ledger.Denials("219").denials_size(), 60);
  EXPECT_EQ(ledger.Verify().problem(), "");
}

TEST(Retention, AnyHistoryStaysVerifiableAndCounted) {
  EXPECT_TRUE(rc::check([] {
    Ledger ledger;
    std::vector<std::pair<RecordedSession, uint64_t>> sessions;
    for (int step = *rc::gen::inRange(1, 12); step > 0; --step) {
      if (sessions.empty() || *rc::gen::arbitrary<bool>()) {
        const int64_t age = *rc::gen::element(0, 50, 100);
        sessions.emplace_back(ledger.Session(Cat("s", sessions.size(), "."), DaysAgo(age)), 0);
      }
      const size_t chosen = *rc::gen::inRange<size_t>(0, sessions.size());
      auto& [session, denials] = sessions[chosen];
      if (!session.is_running()) continue;
      const int count = *rc::gen::element(0, 3, 150);
      session.AddDenials(count);
      denials += count;
      if (*rc::gen::arbitrary<bool>()) session.End();
      ledger.Drain();
      Must(ApplyRetention(*ledger.store, {.max_bytes = *rc::gen::element(110000, 1 << 30)}));
    }
    ledger.Drain();
    RC_ASSERT(ledger.Verify().problem() == "");
    for (size_t i = 0; i < sessions.size(); ++i) {
      const std::string id = Cat("s", i, ".");
      if (!sessions[i].first.is_running()) continue;
      RC_ASSERT(ledger.Denials(id).denials_size() + ledger.Summary(id).unrecorded_denials() ==
                sessions[i].second);
    }
  }));
}

}  // namespace
}  // namespace safehouse::test
