#include "daemon/teams/exporter.h"

#include <algorithm>
#include <csignal>
#include <thread>

#include "daemon/audit/chain.h"
#include "daemon/server/log.h"
#include "daemon/teams/machine_status.h"
#include "daemon/teams/otlp_logs.h"
#include "lib/base/clock.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/sha256.h"
#include "lib/ipc/locations.h"
#include "lib/ipc/policy_helper.h"
#include "lib/policy/details.h"

namespace safehouse {
namespace {

constexpr int64_t kBatchRecords = 512;
constexpr size_t kMaxBatchBytes = size_t{1} << 20;
constexpr int64_t kPostSeconds = 20;
constexpr int64_t kFirstExportRetrySeconds = 2;
constexpr int64_t kLongestExportRetrySeconds = 600;
constexpr int64_t kLongestAskedSeconds = 3600;
constexpr int64_t kEndingMicros = 2 * kMicrosPerSecond;
// Records come in bursts, and each request costs a process and a handshake.
constexpr std::chrono::seconds kGatherTime(1);

v1::PostRequest RequestTo(const ExportTarget& target) {
  v1::PostRequest post;
  post.set_url(OtlpLogsUrl(target.endpoint));
  for (const auto& [name, value] : target.headers) (*post.mutable_headers())[ToLower(name)] = value;
  (*post.mutable_headers())["content-type"] = "application/x-protobuf";
  post.set_ca_file(target.ca_file);
  post.set_authorities(target.authorities);
  return post;
}

}  // namespace

Result<std::vector<Receiver>> Exporter::Receivers(const std::optional<std::string>& only) {
  std::vector<Receiver> receivers = TRY(store_.Query(ListReceivers));
  if (receivers.empty()) return receivers;
  // An enrolment ends when its file goes, of which the database knows nothing.
  Strings senders = Mapped(TRY(ListMemberships(state_directory_)), &Membership::team);
  senders.emplace_back();
  const bool is_doctors = FileType(JoinPath(state_directory_, kDoctorsMark)) != 0;
  std::erase_if(receivers, [&](const Receiver& receiver) {
    return is_doctors || !Contains(senders, receiver.team) ||
           only.value_or(receiver.team) != receiver.team;
  });
  return receivers;
}

// A changed target starts afresh.
Exporter::Retry& Exporter::RetryOf(const Receiver& receiver) {
  std::string key = Cat(receiver.team, "\n", receiver.target.endpoint, "\n",
                        receiver.target.ca_file, receiver.target.authorities);
  for (const auto& [name, value] : receiver.target.headers) key += Cat("\n", name, ":", value);
  return retries_[key];
}

Result<> Exporter::SendBatch(const Receiver& receiver, int64_t seconds) {
  Retry& retry = RetryOf(receiver);
  // Smaller after each failure, in case it is the size that the receiver objects to.
  const int64_t limit = kBatchRecords >> std::min<int64_t>(retry.failures, 9);
  std::vector<AuditRecord> records = TRY(store_.Query(ReadAuditRecords, receiver.cursor, limit));
  if (records.empty()) return Fail("retention removed the records that were waiting");
  for (AuditRecord& record : records) {
    if (!receiver.target.sends_detail && IsDetail(record.body.event())) Withhold(record);
  }
  const std::string instance =
      Sha256Hex("instance " + TRY(ReadFile(JoinPath(state_directory_, "token")))).substr(0, 16);
  v1::PostRequest post = RequestTo(receiver.target);
  post.set_timeout_seconds(static_cast<int32_t>(seconds));
  for (post.set_body(EncodeOtlpLogs(records, instance));
       post.body().size() > kMaxBatchBytes && records.size() > 1;
       post.set_body(EncodeOtlpLogs(records, instance))) {
    records.resize(records.size() / 2);
  }
  const auto answer = CallPolicyHelper<v1::PostResponse>("post", post);
  if (!answer) {
    return Fail(answer.error().cause,
                Cat(answer.error().fix,
                    "; the daemon keeps the proxy and CA variables that it started with, "
                    "so after changing one: safehouse daemon restart"));
  }
  const int64_t asked = std::clamp<int64_t>(answer->retry_after_seconds(), 0, kLongestAskedSeconds);
  const OtlpOutcome outcome = ReadOtlpAnswer(*answer, std::ssize(records));
  if (outcome.is_final) {
    return store_.Write(AdvanceExport, receiver.team, records.back().sequence, outcome.rejected,
                        outcome.why);
  }
  retry.asked_micros = NowMicros() + asked * kMicrosPerSecond;
  return Fail(
      asked == 0 ? outcome.why : Cat(outcome.why, ", and asks to wait ", asked, " s"),
      "the records are kept and sent again; if this lasts, check the endpoint and its headers");
}

Result<bool> Exporter::Attempt(const Receiver& receiver, int64_t seconds) {
  const Result<> sent = SendBatch(receiver, seconds);
  Retry& retry = RetryOf(receiver);
  if (sent) {
    retry = {};
    return true;
  }
  const int64_t backoff =
      BackoffSeconds(++retry.failures, kFirstExportRetrySeconds, kLongestExportRetrySeconds);
  retry.next_micros =
      retry.asked_micros > NowMicros() ? retry.asked_micros : NowMicros() + JitteredMicros(backoff);
  TRY(store_.Write(RecordExportFailure, receiver.team, sent.error()));
  return false;
}

// Returns when to look again, unless nothing is exported.
Result<std::optional<int64_t>> Exporter::SendWhatIsDue() {
  const std::lock_guard lock(sending_);
  const std::vector<Receiver> receivers = TRY(Receivers());
  if (receivers.empty()) return std::nullopt;
  // Records that are stored already must go out even if no more can be.
  const Result<int64_t> status_due = RecordStatusIfDue(store_, teams_, /*if_sessions_ran=*/false);
  int64_t earliest = status_due.value_or(NowMicros() + kMicrosPerHour);
  const int64_t head = TRY(store_.Query(HeadSequence));
  for (const Receiver& receiver : receivers) {
    if (receiver.cursor >= head) continue;
    if (RetryOf(receiver).next_micros <= NowMicros()) TRY(Attempt(receiver, kPostSeconds));
    earliest = std::min(earliest, RetryOf(receiver).next_micros);
  }
  return earliest;
}

void Exporter::Start() {
  store_.OnCommit([this] { alarm_.Ring(); });
  std::thread([this] {
    for (;;) {
      const Result<std::optional<int64_t>> next = SendWhatIsDue();
      if (!next) LogError(next.error());
      if (next && next->has_value() && **next <= NowMicros()) continue;
      alarm_.Wait(next.value_or(NowMicros() + JitteredMicros(kLongestExportRetrySeconds)));
      std::this_thread::sleep_for(kGatherTime);
    }
  }).detach();
}

// A warden writes a session's last records a moment after its command has returned.
void Exporter::AwaitEndingSessions(int64_t deadline) {
  const auto is_ending = [](const SessionFeed::Session& session) {
    return kill(session.pid, 0) != 0;
  };
  while (std::ranges::any_of(log_.Running().value_or(std::vector<SessionFeed::Session>()),
                             is_ending) &&
         NowMicros() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  log_.CatchUpWithFeed();
}

Result<> Exporter::SendUpTo(int64_t head, int64_t deadline,
                            const std::optional<std::string>& only) {
  for (;;) {
    bool is_behind = false;
    bool has_moved = false;
    for (const Receiver& receiver : TRY(Receivers(only))) {
      if (receiver.cursor >= head) continue;
      is_behind = true;
      if (RetryOf(receiver).asked_micros > NowMicros()) continue;
      const int64_t left = (deadline - NowMicros()) / kMicrosPerSecond;
      has_moved |= TRY(Attempt(receiver, std::clamp<int64_t>(left, 1, kPostSeconds)));
    }
    const int64_t pause = has_moved ? 0 : kFirstExportRetrySeconds * kMicrosPerSecond;
    if (!is_behind || NowMicros() + pause >= deadline) return {};
    std::this_thread::sleep_for(std::chrono::microseconds(pause));
  }
}

Result<int64_t> Exporter::Deliver(int64_t seconds, const std::optional<std::string>& only) {
  const int64_t deadline = NowMicros() + seconds * kMicrosPerSecond;
  if (TRY(Receivers(only)).empty()) return 0;
  AwaitEndingSessions(NowMicros() + std::min(kEndingMicros, seconds * kMicrosPerSecond / 2));
  const std::unique_lock lock(
      sending_, std::chrono::system_clock::time_point(std::chrono::microseconds(deadline)));
  if (lock) std::ignore = RecordStatusIfDue(store_, teams_, /*if_sessions_ran=*/true);
  const int64_t head = TRY(store_.Query(HeadSequence));
  if (lock) TRY(SendUpTo(head, deadline, only));
  return head;
}

Result<v1::FlushResponse> Exporter::Flush(int64_t seconds, const std::optional<std::string>& only) {
  const int64_t head = TRY(Deliver(seconds, only));
  v1::FlushResponse response;
  for (const Receiver& receiver : TRY(Receivers(only))) {
    *response.add_exports() = TRY(store_.Write(ReportExportStatus, receiver.team, head));
  }
  return response;
}

}  // namespace safehouse
