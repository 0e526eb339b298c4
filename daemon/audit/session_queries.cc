#include "daemon/audit/queries.h"

#include <map>

#include "daemon/audit/chain.h"
#include "lib/base/strings.h"

namespace safehouse {
namespace {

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

Result<v1::SessionList> ListSessions(Database& database, const v1::ListSessionsRequest& request) {
  v1::SessionList list;
  std::vector<v1::SessionSummary> summaries;
  if (!request.only_running()) {
    const int64_t limit = request.limit();
    TRY(AddSummaries(database, "WHERE state != 1 ORDER BY started DESC LIMIT ?",
                     {limit == 0 ? -1 : limit + 1}, summaries));
    list.set_more(limit != 0 && summaries.size() > request.limit());
    if (list.more()) summaries.pop_back();
  }
  TRY(AddSummaries(database, "WHERE state = 1", {}, summaries));
  std::ranges::sort(summaries, {}, &v1::SessionSummary::started_micros);
  for (v1::SessionSummary& summary : summaries) *list.add_sessions() = std::move(summary);
  return list;
}

Result<v1::SessionDetails> DescribeSession(Database& database, std::string_view reference) {
  v1::SessionDetails details = TRY(ReadGoverningDetails(database, reference));
  const std::string id = details.summary().started().id();
  TRY(ForEachEvent(database, id, RecordKind::kProgram,
                   [&](const v1::Event& event) { details.add_programs(event.program().path()); }));
  TRY(ForEachEvent(database, id, RecordKind::kSessionEnded, [&](const v1::Event& event) {
    details.set_launch_failure(event.ended().launch_failure());
  }));
  std::map<std::string, v1::HostTraffic> totals;
  TRY(ForEachEvent(database, id, RecordKind::kTraffic, [&](const v1::Event& event) {
    const v1::HostTraffic& more = event.traffic();
    v1::HostTraffic& total = totals[more.host()];
    total.set_host(more.host());
    total.set_connections(total.connections() + more.connections());
    total.set_bytes_sent(total.bytes_sent() + more.bytes_sent());
    total.set_bytes_received(total.bytes_received() + more.bytes_received());
  }));
  for (const auto& [host, total] : totals) *details.add_traffic() = total;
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
