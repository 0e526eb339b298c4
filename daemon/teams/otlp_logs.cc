
#include <unistd.h>

#include <array>

#include "daemon/teams/exporter.h"
#include "lib/base/clock.h"
#include "lib/base/process.h"
#include "lib/base/quoting.h"
#include "lib/ipc/version.h"
#include "otlp.pb.h"

namespace safehouse {
namespace {

constexpr int32_t kSeverityInfo = 9;
constexpr int32_t kSeverityWarn = 13;

void SetAttribute(otlp::KeyValue* attribute, const char* key, std::string_view value) {
  attribute->set_key(key);
  attribute->mutable_value()->set_string_value(Printable(value));
}

void SetAttribute(otlp::KeyValue* attribute, const char* key, int64_t value) {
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
  if (const std::string user = GetVariable("USER"); !user.empty()) {
    SetAttribute(resource.add_attributes(), "user.name", user);
  }
}

}  // namespace

std::string EncodeOtlpLogs(const std::vector<AuditRecord>& records) {
  otlp::ExportLogsServiceRequest request;
  otlp::ResourceLogs& logs = *request.add_resource_logs();
  DescribeSender(*logs.mutable_resource());
  otlp::ScopeLogs& scope = *logs.add_scope_logs();
  scope.mutable_scope()->set_name("safehouse.audit");
  for (const AuditRecord& record : records) {
    otlp::LogRecord& log = *scope.add_log_records();
    const bool warns = record.body.event().has_denial() && !record.body.event().denial().quiet();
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
  }
  return request.SerializeAsString();
}

std::string OtlpLogsUrl(std::string_view endpoint) {
  while (endpoint.ends_with('/')) endpoint.remove_suffix(1);
  const bool has_path = std::count(endpoint.begin(), endpoint.end(), '/') > 2;
  return Cat(endpoint, has_path ? "" : "/v1/logs");
}

}  // namespace safehouse
