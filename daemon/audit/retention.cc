
#include "daemon/audit/retention.h"
#include "daemon/audit/chain.h"
#include "daemon/audit/session_writer.h"
#include "lib/base/clock.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/sha256.h"

namespace safehouse {
namespace {

// A session within one share is never thinned. By default that is some thousands of denials.
constexpr int64_t kSharesInLog = 256;
constexpr int64_t kSmallestShareBytes = 16384;
// Keeps each transaction short, so that sessions' events do not wait long behind it.
constexpr size_t kRecordsPerStep = 10000;
constexpr int kSessionsPerStep = 200;

Result<int64_t> UsedBytes(Database& database) {
  return database.QueryInteger(
      "SELECT (page_count - freelist_count) * page_size "
      "FROM pragma_page_count, pragma_freelist_count, pragma_page_size");
}

// One transaction's worth of removal.
class RetentionStep {
 public:
  RetentionStep(Database& database, int64_t cutoff, int64_t target_bytes)
      : database_(database), cutoff_(cutoff), target_bytes_(target_bytes) {}

  // False if there was nothing to remove.
  Result<bool> Run() {
    for (int turn = 0; turn < kSessionsPerStep && erased_ < kRecordsPerStep; ++turn) {
      if (!TRY(RemoveSomething())) break;
    }
    TRY(AdvanceBase());
    if (!advanced_ && erased_ == 0) return false;
    v1::RecordBody::Retention& retention = *record_.mutable_retention();
    TRY(database_.ForEach("SELECT base_sequence, base_hash FROM chain", {}, [&](const SqlRow& row) {
      retention.mutable_base()->set_sequence(row.Integer(0));
      retention.mutable_base()->set_hash(ToHex(row.Bytes(1)));
    }));
    TRY(AppendOneRecord(database_, record_));
    return true;
  }

 private:
  Result<bool> RemoveSomething() {
    const auto expired = TRY(database_.QueryBytes(
        "SELECT id FROM sessions WHERE started < ?1 AND last_time < ?1 AND state != 1 "
        "ORDER BY started LIMIT 1",
        {cutoff_}));
    if (expired) return RemoveSession(*expired);
    if (TRY(UsedBytes(database_)) <= target_bytes_) return false;

    const Strings large = TRY(database_.QueryColumn(
        "SELECT id FROM sessions WHERE kept_bytes > ? ORDER BY kept_bytes DESC",
        {std::max(kSmallestShareBytes, target_bytes_ / kSharesInLog)}));
    for (const std::string& session : large) {
      if (TRY(Thin(session))) return true;
    }
    const auto oldest = TRY(
        database_.QueryBytes("SELECT id FROM sessions WHERE state != 1 ORDER BY started LIMIT 1"));
    if (!oldest) return false;
    // Approvals and the like go with the sessions of their time.
    cutoff_ = std::max(cutoff_, TRY(database_.QueryInteger(
                                    "SELECT started FROM sessions WHERE id = ?", {*oldest})));
    return RemoveSession(*oldest);
  }

  Result<bool> RemoveSession(const std::string& session) {
    std::vector<int64_t> sequences;
    TRY(database_.ForEach("SELECT sequence FROM records WHERE session = ?", {session},
                          [&](const SqlRow& row) { sequences.push_back(row.Integer(0)); }));
    TRY(Erase(session, sequences));
    const std::string policy =
        TRY(database_.QueryBytes("SELECT policy_sha256 FROM sessions WHERE id = ?", {session}))
            .value_or("");
    TRY(database_.Execute("DELETE FROM sessions WHERE id = ?", {session}));
    TRY(
        database_.Execute("DELETE FROM session_policies WHERE sha256 = ?1 "
                          "AND NOT EXISTS (SELECT 1 FROM sessions WHERE policy_sha256 = ?1)",
                          {policy}));
    TRY(AdvanceBase());
    return true;
  }

  // Erases half of a session's denials: routine probes first, sensitive ones last, oldest first.
  Result<bool> Thin(const std::string& session) {
    struct Candidate {
      int worth;
      int64_t sequence, bytes, repeats;
    };
    std::vector<Candidate> candidates;
    TRY(database_.ForEach(
        "SELECT sequence, body FROM records WHERE session = ? AND kind = ?",
        {session, Stored(RecordKind::kDenial)}, [&](const SqlRow& row) {
          const v1::Denial denial =
              ParseRecordBody(row.Bytes(1)).value_or(v1::RecordBody()).event().denial();
          const int worth = denial.quiet() || denial.trial()                 ? 0
                            : denial.sensitive() || denial.reported_change() ? 2
                                                                             : 1;
          candidates.push_back(
              {worth, row.Integer(0), RecordFootprint(row.Bytes(1).size()), RepeatsOf(denial)});
        }));
    std::ranges::sort(candidates, {}, [](auto& one) { return std::pair(one.worth, one.sequence); });
    candidates.resize(candidates.size() / 2);
    if (candidates.empty()) return false;
    std::vector<int64_t> sequences;
    int64_t bytes = 0;
    int64_t repeats = 0;
    for (const Candidate& candidate : candidates) {
      sequences.push_back(candidate.sequence);
      bytes += candidate.bytes;
      repeats += candidate.repeats;
    }
    TRY(Erase(session, sequences));
    // kept_records stays, so that a session cannot go on adding digests without end.
    TRY(database_.Execute(
        "UPDATE sessions SET kept_bytes = kept_bytes - ?, unrecorded = unrecorded + ? WHERE id = ?",
        {bytes, repeats, session}));
    return true;
  }

  Result<> Erase(const std::string& session, std::vector<int64_t> sequences) {
    if (sequences.empty()) return {};
    std::ranges::sort(sequences);
    for (const int64_t sequence : sequences) {
      const auto body =
          TRY(database_.QueryBytes("SELECT body FROM records WHERE sequence = ?", {sequence}));
      TRY(database_.Execute(
          "INSERT OR REPLACE INTO erased_records SELECT sequence, time, session, kind, ?, hash "
          "FROM records WHERE sequence = ?",
          {Blob{Sha256(body.value_or(""))}, sequence}));
      TRY(database_.Execute("DELETE FROM records WHERE sequence = ?", {sequence}));
    }
    erased_ += sequences.size();
    v1::RecordBody::Retention::Erased& range = *record_.mutable_retention()->add_erased();
    range.set_session(session);
    range.set_first(sequences.front());
    range.set_last(sequences.back());
    return {};
  }

  // Drops the start of the chain, up to the first record that is still wanted.
  Result<> AdvanceBase() {
    int64_t base = TRY(HeadSequence(database_));
    TRY(database_.ForEach(
        "SELECT sequence FROM records WHERE session != '' OR time >= ? ORDER BY sequence LIMIT 1",
        {cutoff_}, [&](const SqlRow& row) { base = row.Integer(0) - 1; }));
    const auto hash =
        TRY(database_.QueryBytes("SELECT hash FROM records WHERE sequence = ?1 "
                                 "UNION ALL SELECT hash FROM erased_records WHERE sequence = ?1",
                                 {base}));
    if (!hash) return {};
    TRY(database_.Execute("DELETE FROM records WHERE sequence <= ?", {base}));
    TRY(database_.Execute("DELETE FROM erased_records WHERE sequence <= ?", {base}));
    TRY(database_.Execute("UPDATE chain SET base_sequence = ?, base_hash = ?",
                          {base, Blob{*hash}}));
    advanced_ = true;
    return {};
  }

  Database& database_;
  int64_t cutoff_;
  int64_t target_bytes_;
  v1::RecordBody record_;
  size_t erased_ = 0;
  bool advanced_ = false;
};

}  // namespace

Result<> ApplyRetention(Store& store, const AuditLimits& limits) {
  const int64_t cutoff = NowMicros() - limits.keep_days * kMicrosPerDay;
  bool too_large = false;
  bool too_old = false;
  const auto measure = [&](Database& database) -> Result<> {
    too_large = TRY(UsedBytes(database)) > limits.max_bytes;
    too_old = TRY(database.QueryInteger(
                  "SELECT EXISTS (SELECT 1 FROM sessions WHERE started < ?1 AND last_time < ?1 "
                  "AND state != 1) OR (SELECT session = '' AND time < ?1 FROM records "
                  "ORDER BY sequence LIMIT 1)",
                  {cutoff})) != 0;
    return {};
  };
  TRY(store.Query(measure));
  if (!too_large && !too_old) return {};
  // Going somewhat under the limit spares the next event another pass.
  const int64_t target_bytes = too_large ? limits.max_bytes / 10 * 9 : limits.max_bytes;
  const auto step = [&](Database& database) {
    return RetentionStep(database, cutoff, target_bytes).Run();
  };
  for (bool removed = true; removed;) removed = TRY(store.Write(step));
  return store.Shrink();
}

void RemoveOldBackups(std::string_view state_directory, const AuditLimits& limits) {
  const int64_t cutoff_seconds = (NowMicros() - limits.keep_days * kMicrosPerDay) / 1000000;
  const std::string directory = JoinPath(state_directory, "originals");
  for (const auto& entry : ListDirectory(directory).value_or(std::vector<DirectoryEntry>())) {
    const std::string path = JoinPath(directory, entry.name);
    struct stat status {};
    if (lstat(path.c_str(), &status) == 0 && status.st_mtime < cutoff_seconds) unlink(path.c_str());
  }
}

}  // namespace safehouse
