#include "sandbox/gateway/session.h"

#include "lib/base/clock.h"
#include "lib/base/files.h"
#include "lib/base/unix_socket.h"
#include "sandbox/gateway/wire/credentials.h"

namespace safehouse::gateway {
namespace {

constexpr Millis kDefaultStallLimit{10000};
constexpr size_t kMaxCountedHosts = 2048;

}  // namespace

Session::Session(v1::GatewayConfig config, int warden)
    : config_(std::move(config)), warden_(warden), roots_(config_.roots(), config_.extra_roots()) {}

Result<> Session::StartBroker(int bundle) {
  Strings hosts;
  for (const v1::BrokeredSecret& secret : config_.secrets()) {
    for (const std::string& bound : secret.binding().hosts()) {
      const Endpoint endpoint = TRY(ParseEndpoint(bound));
      if (!Contains(hosts, endpoint.host)) hosts.push_back(endpoint.host);
    }
  }
  authority_ = TRY(SessionAuthority::Create(config_.session(), hosts));
  return WriteAll(bundle, authority_.certificate_pem() + roots_.pem());
}

Millis Session::stall_limit() const {
  return config_.stall_millis() == 0 ? kDefaultStallLimit : Millis(config_.stall_millis());
}

bool Session::IsBrokered(const Endpoint& endpoint) const {
  return std::any_of(config_.secrets().begin(), config_.secrets().end(),
                     [&](const v1::BrokeredSecret& secret) { return IsBoundTo(secret, endpoint); });
}

Endpoint Session::WithRealName(Endpoint endpoint) const {
  const auto name = names_by_synthetic_address.find(endpoint.host);
  if (name != names_by_synthetic_address.end()) endpoint.host = name->second;
  return endpoint;
}

v1::Denial Session::Explain(const Endpoint& endpoint, const HostVerdict& verdict) const {
  return ExplainHostDenial(policy(), endpoint, verdict, config_.home(), config_.session());
}

Failure Session::Refuse(const Stream& client, const Endpoint& endpoint,
                        const HostVerdict& verdict) {
  v1::Denial denial = Explain(endpoint, verdict);
  if (name_process) name_process(client, denial);
  Record(denial);
  return Failure({Cat(denial.target(), " is blocked: ", denial.rule()), denial.fix(), EACCES});
}

Failure Session::Refuse(const Stream& client, std::string_view action, std::string_view target,
                        const Error& error) {
  v1::Denial denial;
  denial.set_operation(v1::OPERATION_CONNECT);
  denial.set_action(std::string(action));
  denial.set_target(std::string(target));
  denial.set_count(1);
  denial.set_rule(error.cause);
  denial.set_fix(error.fix.empty() ? "none: the program must send a valid request" : error.fix);
  if (name_process) name_process(client, denial);
  Record(denial);
  return Failure({error.cause, error.fix, EACCES});
}

void Session::Record(const v1::Denial& denial) {
  v1::GatewayReport report;
  report.mutable_event()->set_time_micros(NowMicros());
  *report.mutable_event()->mutable_denial() = denial;
  if (routine_requests_.Take(denial)) report.mutable_event()->mutable_denial()->set_quiet(true);
  Send(report);
}

void Session::Answer(const Result<>& outcome) const {
  v1::GatewayReport report;
  v1::ControlResponse& answer = *report.mutable_answer();
  if (!outcome) {
    answer.set_error(outcome.error().cause);
    answer.set_fix(outcome.error().fix);
  }
  Send(report);
}

Traffic& Session::TrafficTo(const Endpoint& endpoint) {
  const std::string host = endpoint.ToString();
  return traffic_[traffic_.size() < kMaxCountedHosts || traffic_.contains(host) ? host
                                                                                : "(others)"];
}

void Session::ReportTraffic() {
  for (auto& [host, traffic] : traffic_) {
    if (traffic.connections + traffic.sent + traffic.received == 0) continue;
    v1::GatewayReport report;
    report.mutable_event()->set_time_micros(NowMicros());
    v1::HostTraffic& added = *report.mutable_event()->mutable_traffic();
    added.set_host(host);
    added.set_connections(traffic.connections);
    added.set_bytes_sent(traffic.sent);
    added.set_bytes_received(traffic.received);
    traffic = {};
    Send(report);
  }
}

void Session::Send(const v1::GatewayReport& report) const {
  // Without a warden nothing is recorded, so nothing may get out.
  if (!SendFrame(warden_, report.SerializeAsString())) _exit(1);
}

}  // namespace safehouse::gateway
