#include "daemon/teams/otlp_logs.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "daemon/teams/account.h"
#include "lib/audit/record_text.h"
#include "lib/base/clock.h"
#include "lib/base/process.h"
#include "lib/base/quoting.h"
#include "lib/ipc/version.h"
#include "otlp.pb.h"

namespace safehouse {
namespace {

constexpr int32_t kSeverityInfo = 9;
constexpr int32_t kSeverityWarn = 13;
constexpr size_t kLongestReason = 300;

void SetAttribute(otlp::KeyValue* attribute, const std::string& key, std::string_view value) {
  attribute->set_key(key);
  attribute->mutable_value()->set_string_value(Printable(value));
}

void SetAttribute(otlp::KeyValue* attribute, const std::string& key, int64_t value) {
  attribute->set_key(key);
  attribute->mutable_value()->set_int_value(value);
}

void DescribeSender(otlp::Resource& resource) {
  std::array<char, 256> host{};
  (void)gethostname(host.data(), host.size() - 1);
  SetAttribute(resource.add_attributes(), "service.name", "safehouse");
  SetAttribute(resource.add_attributes(), "service.version", kVersion);
  SetAttribute(resource.add_attributes(), "host.name", host.data());
  SetAttribute(resource.add_attributes(), "user.id", Cat(getuid()));
  if (const std::string& user = OwnAccount().name; !user.empty()) {
    SetAttribute(resource.add_attributes(), "user.name", user);
  }
}

// So that a dashboard need not parse the body.
void DescribeStatus(const v1::MachineStatus& status, otlp::LogRecord& log) {
  SetAttribute(log.add_attributes(), "safehouse.version", status.version());
  SetAttribute(log.add_attributes(), "safehouse.sessions", status.sessions());
  SetAttribute(log.add_attributes(), "safehouse.running_sessions", status.running_sessions());
  if (status.has_mcp_servers()) {
    SetAttribute(log.add_attributes(), "safehouse.unconfined_mcp_servers",
                 status.unconfined_mcp_servers());
  }
  for (const v1::MachineStatus::Team& team : status.teams()) {
    const std::string prefix = Cat("safehouse.team.", team.name());
    SetAttribute(log.add_attributes(), prefix + ".version", team.version());
    SetAttribute(log.add_attributes(), prefix + ".age_seconds", team.age_seconds());
  }
  for (const v1::Guarantee& guarantee : status.guarantees()) {
    otlp::KeyValue& attribute = *log.add_attributes();
    attribute.set_key("safehouse.guarantee." + guarantee.name());
    attribute.mutable_value()->set_bool_value(guarantee.holds());
  }
}

}  // namespace

std::string EncodeOtlpLogs(const std::vector<AuditRecord>& records, std::string_view instance) {
  otlp::ExportLogsServiceRequest request;
  otlp::ResourceLogs& logs = *request.add_resource_logs();
  DescribeSender(*logs.mutable_resource());
  SetAttribute(logs.mutable_resource()->add_attributes(), "service.instance.id", instance);
  otlp::ScopeLogs& scope = *logs.add_scope_logs();
  scope.mutable_scope()->set_name("safehouse.audit");
  for (const AuditRecord& record : records) {
    otlp::LogRecord& log = *scope.add_log_records();
    const v1::Denial& denial = record.body.event().denial();
    const bool warns = record.body.event().has_denial() && !denial.quiet() && !denial.trial();
    log.set_time_unix_nano(static_cast<uint64_t>(record.time_micros) * 1000);
    log.set_observed_time_unix_nano(static_cast<uint64_t>(NowMicros()) * 1000);
    log.set_severity_number(warns ? kSeverityWarn : kSeverityInfo);
    log.set_severity_text(warns ? "WARN" : "INFO");
    log.set_event_name(Cat("safehouse.", RecordKindName(record.body)));
    log.mutable_body()->set_string_value(RecordToJson(record).Render());
    SetAttribute(log.add_attributes(), "safehouse.kind", RecordKindName(record.body));
    SetAttribute(log.add_attributes(), "safehouse.sequence", record.sequence);
    SetAttribute(log.add_attributes(), "log.record.uid", record.hash);
    if (!record.session.empty()) SetAttribute(log.add_attributes(), "session.id", record.session);
    if (record.body.has_status()) DescribeStatus(record.body.status(), log);
  }
  return request.SerializeAsString();
}

std::string OtlpLogsUrl(std::string_view endpoint) {
  while (endpoint.ends_with('/')) endpoint.remove_suffix(1);
  const bool has_path = std::count(endpoint.begin(), endpoint.end(), '/') > 2;
  return Cat(endpoint, has_path ? "" : "/v1/logs");
}

OtlpOutcome ReadOtlpAnswer(const v1::PostResponse& answer, int64_t sent) {
  const auto saying = [](const std::string& message) {
    return message.empty() ? "" : ": " + message.substr(0, kLongestReason);
  };
  // As from a hotel's or a company's login page.
  if (answer.status() / 100 == 2 && Trim(answer.body()).starts_with('<'))
    return {.why = "the answer is a web page, and not a collector's"};
  if (answer.status() / 100 == 2) {
    otlp::ExportLogsServiceResponse response;
    if (!response.ParseFromString(answer.body())) response.Clear();
    const auto& partial = response.partial_success();
    return {true, std::clamp<int64_t>(partial.rejected_log_records(), 0, sent),
            "the receiver took only some records" + saying(partial.error_message())};
  }
  otlp::Status status;
  if (!status.ParseFromString(answer.body())) status.Clear();
  // Any other refusal is not about the records, as with a wrong token, so they are kept.
  const bool is_final = answer.status() == 400 || (answer.status() == 413 && sent == 1);
  return {is_final, is_final ? sent : 0,
          Cat("the receiver answered HTTP ", answer.status(), saying(status.message()))};
}

}  // namespace safehouse
