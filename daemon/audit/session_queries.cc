#include "daemon/audit/queries.h"

#include <map>

#include "daemon/audit/chain.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/strings.h"

namespace safehouse {
namespace {

constexpr int64_t kMaxListed = 1000;
constexpr std::string_view kSelectSummaries =
    "SELECT body, state, started, last_time, denials, unrecorded FROM sessions "
    "JOIN records ON sequence = first_sequence ";

Result<> AddSummaries(Database& database, std::string_view clauses, const SqlValues& values,
                      std::vector<v1::SessionSummary>& summaries) {
  return database.Scan(Cat(kSelectSummaries, clauses), values,
                       [&](const SqlRow& row) -> Result<bool> {
                         const v1::RecordBody body = TRY(ParseRecordBody(row.Bytes(0)));
                         v1::SessionSummary& summary = summaries.emplace_back();
                         *summary.mutable_started() = body.event().started();
                         summary.set_policy_sha256(body.policy_sha256());
                         summary.set_state(static_cast<v1::SessionState>(row.Integer(1)));
                         summary.set_started_micros(row.Integer(2));
                         if (summary.state() != v1::SESSION_STATE_RUNNING)
                           summary.set_ended_micros(row.Integer(3));
                         summary.set_denials(static_cast<uint64_t>(row.Integer(4)));
                         summary.set_unrecorded_denials(static_cast<uint64_t>(row.Integer(5)));
                         return true;
                       });
}

Result<> CountListed(Database& database, v1::SessionSummary& summary) {
  v1::SessionSummary::Listed& listed = *summary.mutable_listed();
  if (summary.denials() == 0) return {};
  return database.Scan(
      "SELECT body FROM records WHERE session = ? AND kind = ? AND quiet = 0 GROUP BY fold",
      {summary.started().id(), Stored(RecordKind::kDenial)},
      [&](const SqlRow& row) -> Result<bool> {
        listed.set_more(listed.refusals() + listed.changes() == kMaxListed);
        if (listed.more()) return false;
        const v1::RecordBody body = TRY(ParseRecordBody(row.Bytes(0)));
        if (body.event().denial().reported_change()) {
          listed.set_changes(listed.changes() + 1);
        } else if (!body.event().denial().trial()) {
          listed.set_refusals(listed.refusals() + 1);
        }
        return true;
      });
}

// Also gives the summary its exit status.
Result<v1::SessionEnded> ReadEnd(Database& database, v1::SessionSummary& summary) {
  v1::SessionEnded ended;
  TRY(ForEachEvent(database, summary.started().id(), RecordKind::kSessionEnded,
                   [&](const v1::Event& event) { ended = event.ended(); }));
  if (ended.has_exit_status()) summary.set_exit_status(ended.exit_status());
  return ended;
}

// The summary, the policy and the rules added to it.
Result<v1::SessionDetails> ReadGoverningDetails(Database& database, std::string_view reference) {
  const std::string id = TRY(ResolveSession(database, reference));
  std::vector<v1::SessionSummary> summaries;
  TRY(AddSummaries(database, "WHERE id = ?", {id}, summaries));
  const auto damaged = [&] {
    return Fail(Cat("the record of session ", id, " is incomplete"), "safehouse audit verify");
  };
  if (summaries.empty()) return damaged();
  v1::SessionDetails details;
  *details.mutable_summary() = summaries[0];
  const auto policy = TRY(database.QueryBytes(
      "SELECT policy FROM session_policies WHERE sha256 = ?", {summaries[0].policy_sha256()}));
  if (!policy || !details.mutable_policy()->ParseFromString(*policy)) return damaged();
  TRY(ForEachEvent(database, id, RecordKind::kRule,
                   [&](const v1::Event& event) { *details.add_added_rules() = event.rule(); }));
  return details;
}

}  // namespace

Result<std::string> ResolveSession(Database& database, std::string_view reference) {
  Strings ids;
  if (reference == "last") {
    ids = TRY(database.QueryColumn("SELECT id FROM sessions ORDER BY started DESC LIMIT 1"));
    if (ids.empty()) {
      return Failure(
          Error{"no session has run yet", "start one: safehouse run -- COMMAND", ENOENT});
    }
  } else if (!reference.empty()) {
    ids = TRY(database.QueryColumn("SELECT id FROM sessions WHERE id >= ? AND id < ? LIMIT 2",
                                   {ToLower(reference), ToLower(reference) + "~"}));
  }
  if (ids.size() == 1) return ids[0];
  return Failure(Error{ids.empty() ? Cat("there is no session `", reference, "`")
                                   : Cat("several sessions start with `", reference, "`"),
                       "see `safehouse sessions` for their ids", ENOENT});
}

Result<std::string> FindSession(Database& database, const v1::SessionRef& reference) {
  const std::string& here = reference.directory();
  const std::string& project = reference.project().empty() ? here : reference.project();
  if (reference.id() != "last" || !here.starts_with('/')) {
    return ResolveSession(database, reference.id());
  }
  // A folder that is no repository may lie deep in its project. Then the nearest workdir above it
  // is the project's.
  std::string found;
  size_t depth = 0;
  TRY(database.Scan("SELECT id, workdir FROM sessions WHERE workdir != '' ORDER BY started DESC",
                    {}, [&](const SqlRow& row) -> Result<bool> {
                      const std::string_view workdir = row.Bytes(1);
                      const bool is_inside = IsWithin(workdir, project);
                      if (is_inside || (IsWithin(project, workdir) && workdir.size() > depth)) {
                        found = row.Bytes(0);
                        depth = workdir.size();
                      }
                      return !is_inside;
                    }));
  return found.empty() ? ResolveSession(database, reference.id()) : found;
}

Result<v1::SessionList> ListSessions(Database& database, const v1::ListSessionsRequest& request) {
  v1::SessionList list;
  std::vector<v1::SessionSummary> summaries;
  const int64_t until = request.until_micros() == 0 ? INT64_MAX : request.until_micros();
  const std::string& directory = request.directory();
  const std::string inside = directory.empty() || directory == "/" ? directory : directory + "/";
  // '0' comes right after '/'.
  const std::string past = inside.empty() ? "0" : inside.substr(0, inside.size() - 1) + "0";
  const std::string filter =
      "WHERE started <= ? AND (workdir = ? OR workdir >= ? AND workdir < ?) AND ";
  if (!request.only_running()) {
    const int64_t limit = request.limit();
    TRY(AddSummaries(
        database,
        filter + "state != 1 AND max(started, last_time) >= ? ORDER BY started DESC LIMIT ?",
        {until, directory, inside, past, request.since_micros(), limit == 0 ? -1 : limit + 1},
        summaries));
    list.set_more(limit != 0 && summaries.size() > request.limit());
    if (list.more()) summaries.pop_back();
  }
  TRY(AddSummaries(database, filter + "state = 1", {until, directory, inside, past}, summaries));
  std::ranges::sort(summaries, {}, &v1::SessionSummary::started_micros);
  for (v1::SessionSummary& summary : summaries) {
    if (request.count_listed()) {
      TRY(CountListed(database, summary));
      TRY(ReadEnd(database, summary));
    }
    *list.add_sessions() = std::move(summary);
  }
  return list;
}

Result<bool> WorkedIn(Database& database, const std::string& session, std::string_view directory) {
  const std::string workdir =
      TRY(database.QueryBytes("SELECT workdir FROM sessions WHERE id = ?", {session})).value_or("");
  return !workdir.empty() && IsWithin(workdir, directory);
}

Result<std::vector<v1::HostTraffic>> TrafficOf(Database& database, const std::string& id) {
  std::map<std::string, v1::HostTraffic> totals;
  TRY(ForEachEvent(database, id, RecordKind::kTraffic, [&](const v1::Event& event) {
    const v1::HostTraffic& more = event.traffic();
    v1::HostTraffic& total = totals[more.host()];
    total.set_host(more.host());
    total.set_is_direct(more.is_direct() && (total.connections() == 0 || total.is_direct()));
    total.set_connections(total.connections() + more.connections());
    total.set_bytes_sent(total.bytes_sent() + more.bytes_sent());
    total.set_bytes_received(total.bytes_received() + more.bytes_received());
  }));
  return Mapped(totals, [](const auto& entry) { return entry.second; });
}

Result<v1::SessionDetails> DescribeSession(Database& database, std::string_view reference) {
  v1::SessionDetails details = TRY(ReadGoverningDetails(database, reference));
  const std::string id = details.summary().started().id();
  TRY(CountListed(database, *details.mutable_summary()));
  TRY(ForEachEvent(database, id, RecordKind::kProgram,
                   [&](const v1::Event& event) { details.add_programs(event.program().path()); }));
  const v1::SessionEnded ended = TRY(ReadEnd(database, *details.mutable_summary()));
  details.set_launch_failure(ended.launch_failure());
  details.set_unrecorded_details(ended.unrecorded_details());
  // A client takes 4 MiB in one answer by default. `audit export` has the rest.
  size_t room = 2 * kMebibyte;
  for (const RecordKind kind : {RecordKind::kPush, RecordKind::kSignature, RecordKind::kFiles,
                                RecordKind::kBrokered, RecordKind::kCommand}) {
    size_t share = room / (kind == RecordKind::kCommand ? 1 : 3);
    room -= share;
    TRY(ForEachEvent(database, id, kind, [&](const v1::Event& event) {
      const size_t bytes = event.ByteSizeLong();
      if (bytes > share) return details.set_more_details(true);
      share -= bytes;
      *details.add_details() = event;
    }));
    room += share;
  }
  for (const v1::HostTraffic& total : TRY(TrafficOf(database, id))) *details.add_traffic() = total;
  return details;
}

Result<v1::SessionPolicy> CurrentSessionPolicy(Database& database, std::string_view reference) {
  v1::SessionDetails details = TRY(ReadGoverningDetails(database, reference));
  v1::SessionPolicy current;
  current.set_id(details.summary().started().id());
  current.set_running(details.summary().state() == v1::SESSION_STATE_RUNNING);
  *current.mutable_guarantees() = details.summary().started().guarantees();
  v1::Policy& policy = *current.mutable_policy();
  policy.Swap(details.mutable_policy());
  for (const v1::RuleAdded& added : details.added_rules()) {
    if (added.has_file()) *policy.add_files() = added.file();
    if (added.has_host()) *policy.mutable_network()->add_hosts() = added.host();
  }
  return current;
}

}  // namespace safehouse
