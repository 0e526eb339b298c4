#include "daemon/teams/exporter.h"

#include <thread>

#include "daemon/audit/chain.h"
#include "daemon/server/log.h"
#include "daemon/teams/alarm.h"
#include "daemon/teams/memberships.h"
#include "lib/base/clock.h"
#include "lib/ipc/policy_helper.h"
#include "lib/policy/details.h"

namespace safehouse {
namespace {

constexpr int64_t kBatchRecords = 512;
constexpr size_t kMaxBatchBytes = size_t{1} << 20;
constexpr int64_t kFirstExportRetrySeconds = 2;
constexpr int64_t kLongestExportRetrySeconds = 600;
// Records come in bursts, and each request costs a process and a handshake.
constexpr std::chrono::seconds kGatherTime(1);

std::pair<std::string, std::string> SplitHeader(std::string_view line) {
  const size_t colon = line.find(':');
  return {std::string(line.substr(0, colon)), std::string(Trim(line.substr(colon + 1)))};
}

struct Receiver {
  std::string team;
  std::string endpoint;
  std::string headers;
  int64_t cursor = 0;
  bool sends_detail = false;
};

struct Retry {
  int64_t failures = 0;
  int64_t next_micros = 0;
};
using Retries = std::map<std::string, Retry>;  // by team, endpoint and headers

Result<std::vector<Receiver>> ListBehind(Store& store, const std::string& state_directory) {
  std::vector<Receiver> targets;
  const auto list = [&](Database& database) -> Result<> {
    const int64_t head = TRY(HeadSequence(database));
    return database.ForEach(
        "SELECT team, endpoint, headers, cursor, sends_detail FROM exports WHERE cursor < ?",
        {head}, [&](const SqlRow& row) {
          targets.push_back({std::string(row.Bytes(0)), std::string(row.Bytes(1)),
                             std::string(row.Bytes(2)), row.Integer(3), row.Integer(4) != 0});
        });
  };
  TRY(store.Query(list));
  if (targets.empty()) return targets;
  // An enrolment ends when its file goes, of which the database knows nothing.
  Strings senders{""};
  for (const Membership& membership : TRY(ListMemberships(state_directory))) {
    senders.push_back(membership.team);
  }
  std::erase_if(targets, [&](const Receiver& target) { return !Contains(senders, target.team); });
  return targets;
}

Result<> SendBatch(Store& store, const Receiver& target, int64_t failures) {
  // Smaller after each failure, in case it is the size that the receiver objects to.
  const int64_t limit = kBatchRecords >> std::min<int64_t>(failures, 9);
  std::vector<AuditRecord> records = TRY(store.Query(ReadAuditRecords, target.cursor, limit));
  if (records.empty()) return Fail("retention removed the records that were waiting");
  // Its number still goes, so that the receiver can tell that nothing was lost.
  for (AuditRecord& record : records) {
    if (target.sends_detail || !IsDetail(record.body.event())) continue;
    record.body.mutable_note()->set_action("withheld");
    record.time_micros -= record.time_micros % kMicrosPerSecond;
  }
  v1::PostRequest post;
  post.set_url(OtlpLogsUrl(target.endpoint));
  for (const std::string& line : SplitList(target.headers, '\n')) {
    const auto [name, value] = SplitHeader(line);
    (*post.mutable_headers())[ToLower(name)] = value;
  }
  (*post.mutable_headers())["content-type"] = "application/x-protobuf";
  for (post.set_body(EncodeOtlpLogs(records));
       post.body().size() > kMaxBatchBytes && records.size() > 1;
       post.set_body(EncodeOtlpLogs(records))) {
    records.resize(records.size() / 2);
  }
  const int32_t status = TRY(CallPolicyHelper<v1::PostResponse>("post", post)).status();
  if (status / 100 != 2) return Fail(Cat("the receiver answered HTTP ", status));
  return store.Write([&](Database& database) -> Result<> {
    return database.Execute(
        "UPDATE exports SET cursor = max(cursor, ?), delivered = ?, error = '' WHERE team = ?",
        {records.back().sequence, NowMicros(), target.team});
  });
}

// Returns when to try again, if anything is left.
Result<std::optional<int64_t>> SendWhatIsDue(Store& store, const std::string& state_directory,
                                             Retries& retries) {
  std::optional<int64_t> earliest;
  for (const Receiver& target : TRY(ListBehind(store, state_directory))) {
    Retry& retry = retries[Cat(target.team, "\n", target.endpoint, "\n", target.headers)];
    if (retry.next_micros <= NowMicros()) {
      const Result<> sent = SendBatch(store, target, retry.failures);
      retry.failures = sent ? 0 : retry.failures + 1;
      retry.next_micros = NowMicros();
      if (!sent) {
        retry.next_micros += JitteredMicros(
            BackoffSeconds(retry.failures, kFirstExportRetrySeconds, kLongestExportRetrySeconds));
        TRY(store.Write([&](Database& database) {
          return database.Execute("UPDATE exports SET error = ? WHERE team = ?",
                                  {sent.error().cause, target.team});
        }));
      }
    }
    earliest = std::min(earliest.value_or(retry.next_micros), retry.next_micros);
  }
  return earliest;
}

}  // namespace

Result<> SetExportTarget(Database& database, std::string_view team,
                         const std::optional<ExportTarget>& target) {
  if (!target) return database.Execute("DELETE FROM exports WHERE team = ?", {team});
  std::string headers;
  for (const auto& [name, value] : target->headers) headers += Cat(name, ": ", value, "\n");
  const int64_t head = TRY(HeadSequence(database));
  return database.Execute(
      "INSERT INTO exports (team, endpoint, headers, cursor, sends_detail) VALUES (?, ?, ?, ?, ?) "
      "ON CONFLICT (team) DO UPDATE SET endpoint = excluded.endpoint, headers = excluded.headers, "
      "sends_detail = excluded.sends_detail",
      {team, target->endpoint, headers, head, int64_t{target->sends_detail}});
}

Result<v1::ExportStatus> ReadExportStatus(Database& database, std::string_view team) {
  v1::ExportStatus status;
  const int64_t head = TRY(HeadSequence(database));
  TRY(
      database.ForEach("SELECT endpoint, headers, cursor, delivered, error, sends_detail FROM "
                       "exports WHERE team = ?",
                       {team}, [&](const SqlRow& row) {
                         status.set_endpoint(OtlpLogsUrl(row.Bytes(0)));
                         for (const std::string& line : SplitList(row.Bytes(1), '\n')) {
                           status.add_header_names(SplitHeader(line).first);
                         }
                         status.set_waiting(head - row.Integer(2));
                         status.set_delivered_micros(row.Integer(3));
                         status.set_error(std::string(row.Bytes(4)));
                         status.set_sends_detail(row.Integer(5) != 0);
                       }));
  return status;
}

void StartExporting(Store& store, const std::string& state_directory) {
  static Alarm alarm;
  store.OnCommit([] { alarm.Ring(); });
  std::thread([&store, state_directory] {
    for (Retries retries;;) {
      const Result<std::optional<int64_t>> next = SendWhatIsDue(store, state_directory, retries);
      if (!next) LogError(next.error());
      if (next && next->has_value() && **next <= NowMicros()) continue;
      alarm.Wait(next.value_or(NowMicros() + JitteredMicros(kLongestExportRetrySeconds)));
      std::this_thread::sleep_for(kGatherTime);
    }
  }).detach();
}

}  // namespace safehouse
