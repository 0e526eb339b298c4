
#include <google/protobuf/io/coded_stream.h>

#include <map>
#include <set>
#include <span>
#include <utility>

#include "daemon/audit/chain.h"
#include "daemon/audit/queries.h"
#include "lib/base/paths.h"
#include "lib/base/random.h"
#include "lib/base/strings.h"
#include "lib/policy/denial_query.h"

namespace safehouse {
namespace {

constexpr int64_t kRecordsPerStretch = 2000;
constexpr int kMaxIncompleteWarnings = 3;

// Every query of denials selects these.
constexpr std::string_view kSelectDenials =
    "SELECT session, fold, time, sequence, body FROM records ";
enum DenialColumn { kSessionColumn, kFoldColumn, kTimeColumn, kSequenceColumn, kBodyColumn };

using FoldKey = std::pair<std::string, int64_t>;

class DenialFilter {
 public:
  DenialFilter(Database& database, const v1::DenialQuery& query)
      : database_(database), query_(query) {}

  Result<bool> AdmitsSession(const std::string& session) {
    if (!query_.session().empty() && session != query_.session()) return false;
    if (query_.directory().empty()) return true;
    if (!in_directory_.contains(session)) {
      in_directory_[session] = TRY(WorkedIn(database_, session, query_.directory()));
    }
    return in_directory_[session];
  }

  bool Admits(const v1::Denial& denial) const { return IsAskedFor(query_, denial); }

 private:
  Database& database_;
  const v1::DenialQuery& query_;
  std::map<std::string, bool> in_directory_;
};

// Newest first, through an index.
std::string RecentDenialsSql(const v1::DenialQuery& query) {
  const auto part = [](std::string_view where) {
    return Cat(kSelectDenials, "WHERE fold IS NOT NULL AND time >= ?1 AND ", where);
  };
  const std::string rows = !query.session().empty() ? part("session = ?2")
                           : query.include_quiet()
                               ? Cat(part("quiet = 0"), " UNION ALL ", part("quiet = 1"))
                               : part("quiet = 0");
  return rows + " ORDER BY time DESC, sequence DESC";
}

void AddFolded(v1::DenialBatch& batch, const SqlRow& row, const v1::Denial& denial, int64_t count) {
  v1::FoldedDenial& folded = *batch.add_denials();
  folded.set_session(std::string(row.Bytes(kSessionColumn)));
  folded.set_time_micros(row.Integer(kTimeColumn));
  *folded.mutable_denial() = denial;
  folded.mutable_denial()->set_count(static_cast<uint64_t>(count));
}

// A tool that was refused both reading and writing of its folder gets one fix for both. And a grant
// to a session that has ended would do nothing, so its fixes offer to save one instead.
Result<> UpdateFixes(Database& database, v1::DenialBatch& batch) {
  constexpr std::string_view kAllowRead = "safehouse allow read ";
  constexpr std::string_view kSave = " --save project";
  std::set<std::pair<std::string, std::string>> offered;
  for (const v1::FoldedDenial& folded : batch.denials()) {
    const v1::Denial& denial = folded.denial();
    if (denial.operation() == v1::OPERATION_WRITE) offered.emplace(folded.session(), denial.fix());
  }
  for (v1::FoldedDenial& folded : *batch.mutable_denials()) {
    std::string& fix = *folded.mutable_denial()->mutable_fix();
    if (fix.starts_with(kAllowRead)) {
      const std::string writing = "safehouse allow write " + fix.substr(kAllowRead.size());
      if (offered.contains({folded.session(), writing})) fix = writing;
    }
    const std::string session = " --session " + folded.session();
    // The session says which project is meant, wherever the command is pasted.
    if (fix.starts_with("safehouse allow ") && fix.ends_with(kSave) &&
        !fix.ends_with(Cat(session, kSave))) {
      fix.insert(fix.size() - kSave.size(), session);
    }
    if (!fix.ends_with(session)) continue;
    const int64_t state =
        TRY(database.QueryInteger("SELECT state FROM sessions WHERE id = ?", {folded.session()}));
    if (state != v1::SESSION_STATE_RUNNING) fix += kSave;
  }
  return {};
}

void WarnOfUnrecorded(v1::DenialBatch& batch, const std::string& session, int system_code,
                      int64_t count) {
  if (count <= 0) return;
  batch.add_warnings()->set_text(
      Cat("session ", session, " made ", count,
          " more denials, which are counted but not kept: ", WhyDropped(system_code)));
}

Result<> WarnOfIncompleteSessions(Database& database, DenialFilter& filter, int64_t since,
                                  v1::DenialBatch& batch) {
  const auto warn = [&](const SqlRow& row) -> Result<bool> {
    const std::string session(row.Bytes(0));
    if (!TRY(filter.AdmitsSession(session))) return true;
    std::map<int, int64_t> counts{{0, row.Integer(1)}};  // what no errno explains met a limit
    TRY(ForEachEvent(database, session, RecordKind::kDropped, [&](const v1::Event& event) {
      counts[event.dropped().system_code()] += DroppedIn(event);
      counts[0] -= DroppedIn(event);
    }));
    for (const auto& [code, count] : counts) WarnOfUnrecorded(batch, session, code, count);
    return batch.warnings_size() < kMaxIncompleteWarnings;
  };
  return database.Scan(
      "SELECT id, unrecorded FROM sessions WHERE unrecorded > 0 AND last_time >= ? "
      "ORDER BY last_time DESC",
      {since}, warn);
}

// Denials of one target and rule. There may be millions, so it holds a hash and no text.
struct Tally {
  size_t key = 0;
  int64_t count = 0;
  int64_t latest = 0;    // its record
  uint32_t session = 0;  // a number for it
  uint32_t sessions = 1;
};

Result<std::vector<Tally>> TallyEach(Database& database, const v1::DenialQuery& query,
                                     DenialFilter& filter) {
  std::vector<Tally> tallies;
  std::map<std::string, uint32_t, std::less<>> sessions;
  // A session chooses its targets, and must not be able to give one the hash of another.
  const std::string salt = RandomHex(8);
  // One of each serves every row.
  v1::RecordBody record;
  std::string key;
  const auto visit = [&](const SqlRow& row) -> Result<bool> {
    auto session = sessions.find(row.Bytes(0));
    if (session == sessions.end())
      session = sessions.emplace(row.Bytes(0), static_cast<uint32_t>(sessions.size())).first;
    if (!TRY(filter.AdmitsSession(session->first))) return true;
    record.mutable_event()->mutable_denial()->Clear();
    const std::string_view body = row.Bytes(1);
    google::protobuf::io::CodedInputStream bytes(reinterpret_cast<const uint8_t*>(body.data()),
                                                 static_cast<int>(body.size()));
    if (!record.MergeFromCodedStream(&bytes)) return true;  // `audit verify` tells of it
    const v1::Denial& denial = record.event().denial();
    if (denial.reported_change() || !filter.Admits(denial)) return true;
    key.assign(salt).append(denial.target()).append(1, '\0').append(denial.rule());
    tallies.push_back(
        {std::hash<std::string>()(key), RepeatsOf(denial), row.Integer(2), session->second});
    return true;
  };
  TRY(
      database.Scan("SELECT session, body, sequence FROM records NOT INDEXED "
                    "WHERE fold IS NOT NULL AND time >= ? AND quiet <= ?",
                    {query.since_micros(), int64_t{query.include_quiet()}}, visit));
  return tallies;
}

std::vector<Tally> Merged(std::vector<Tally> tallies) {
  std::ranges::sort(tallies, {},
                    [](const Tally& tally) { return std::pair(tally.key, tally.session); });
  size_t kept = 0;
  for (const Tally& next : tallies) {
    if (kept == 0 || tallies[kept - 1].key != next.key) {
      tallies[kept++] = next;
      continue;
    }
    Tally& group = tallies[kept - 1];
    group.count += next.count;
    group.latest = std::max(group.latest, next.latest);
    group.sessions += std::exchange(group.session, next.session) == next.session ? 0U : 1U;
  }
  tallies.resize(kept);
  return tallies;
}

}  // namespace

Result<v1::DenialBatch> RecentDenials(Database& database, const v1::DenialQuery& query) {
  v1::DenialBatch batch;
  batch.set_cursor(TRY(HeadSequence(database)));
  DenialFilter filter(database, query);
  std::set<FoldKey> shown;
  SqlValues values{query.since_micros()};
  if (!query.session().empty()) values.emplace_back(query.session());
  const auto visit = [&](const SqlRow& row) -> Result<bool> {
    // Most of a search is spent here, and this is much cheaper than parsing.
    if (row.Bytes(kBodyColumn).find(query.target()) == std::string_view::npos) return true;
    const FoldKey key(row.Bytes(kSessionColumn), row.Integer(kFoldColumn));
    if (shown.contains(key) || !TRY(filter.AdmitsSession(key.first))) return true;
    const v1::RecordBody body = TRY(ParseRecordBody(row.Bytes(kBodyColumn)));
    if (!filter.Admits(body.event().denial())) return true;
    batch.set_more(query.limit() != 0 && shown.size() == query.limit());
    if (batch.more()) return false;
    shown.insert(key);
    const int64_t repeats = TRY(database.QueryInteger(
        "SELECT sum(repeats) FROM records WHERE session = ? AND kind = ? AND fold = ? AND time >= "
        "?",
        {key.first, Stored(RecordKind::kDenial), key.second, query.since_micros()}));
    AddFolded(batch, row, body.event().denial(), repeats);
    return true;
  };
  TRY(database.Scan(RecentDenialsSql(query), values, visit));
  TRY(UpdateFixes(database, batch));
  auto& denials = *batch.mutable_denials();
  std::reverse(denials.pointer_begin(), denials.pointer_end());
  const int64_t since = batch.more() ? denials[0].time_micros() : query.since_micros();
  TRY(WarnOfIncompleteSessions(database, filter, since, batch));
  return batch;
}

Result<v1::DenialBatch> SummarizeDenials(Database& database, const v1::DenialQuery& query) {
  DenialFilter filter(database, query);
  std::vector<Tally> tallies = Merged(TRY(TallyEach(database, query, filter)));
  v1::DenialBatch batch;
  batch.set_more(query.limit() != 0 && tallies.size() > query.limit());
  const auto shown = std::span(tallies).first(batch.more() ? query.limit() : tallies.size());
  std::ranges::partial_sort(
      tallies, tallies.begin() + std::ssize(shown), std::greater(),
      [](const Tally& tally) { return std::pair(tally.count, tally.latest); });
  for (const Tally& tally : shown) {
    const auto add = [&](const SqlRow& row) {
      const v1::RecordBody body =
          ParseRecordBody(row.Bytes(kBodyColumn)).value_or(v1::RecordBody());
      AddFolded(batch, row, body.event().denial(), tally.count);
      batch.mutable_denials()->rbegin()->set_sessions(tally.sessions);
    };
    TRY(database.ForEach(Cat(kSelectDenials, "WHERE sequence = ?"), {tally.latest}, add));
  }
  TRY(UpdateFixes(database, batch));
  TRY(WarnOfIncompleteSessions(database, filter, query.since_micros(), batch));
  return batch;
}

Result<v1::DenialBatch> DenialsAfter(Database& database, const v1::DenialQuery& query,
                                     int64_t cursor) {
  const int64_t head = TRY(HeadSequence(database));
  v1::DenialBatch batch;
  batch.set_cursor(std::min(head, cursor + kRecordsPerStretch));
  batch.set_more(batch.cursor() < head);
  DenialFilter filter(database, query);
  std::map<FoldKey, int> positions;
  const auto visit = [&](const SqlRow& row) -> Result<bool> {
    const FoldKey key(row.Bytes(kSessionColumn), row.Integer(kFoldColumn));
    if (!TRY(filter.AdmitsSession(key.first))) return true;
    const v1::RecordBody body = TRY(ParseRecordBody(row.Bytes(kBodyColumn)));
    const v1::Event& event = body.event();
    WarnOfUnrecorded(batch, key.first, event.dropped().system_code(), DroppedIn(event));
    if (!event.has_denial() || !filter.Admits(event.denial())) return true;
    const auto [position, is_first] = positions.emplace(key, batch.denials_size());
    if (is_first) AddFolded(batch, row, event.denial(), 0);
    v1::Denial& folded = *batch.mutable_denials(position->second)->mutable_denial();
    folded.set_count(folded.count() + static_cast<uint64_t>(RepeatsOf(event.denial())));
    return true;
  };
  TRY(database.Scan(Cat(kSelectDenials, "WHERE sequence > ? AND sequence <= ? ORDER BY sequence"),
                    {cursor, batch.cursor()}, visit));
  TRY(UpdateFixes(database, batch));
  return batch;
}

}  // namespace safehouse
