#include "sandbox/gateway/session.h"

#include <asio/redirect_error.hpp>

#include "lib/base/clock.h"
#include "lib/base/files.h"
#include "lib/base/quoting.h"
#include "lib/base/unix_socket.h"
#include "lib/policy/secret_content.h"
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

Failure Session::RefuseLogin(const Stream& client, const Endpoint& endpoint) {
  return Refuse(
      client, "proxy", endpoint.ToString(),
      {"this machine's proxy wants a user name and a password that it accepts (HTTP 407)",
       "correct them in HTTPS_PROXY and HTTP_PROXY, outside, and start the session again"});
}

Task<Result<std::shared_ptr<const v1::NetworkPolicy>>> Session::Admit(const Stream& client,
                                                                      Endpoint endpoint) {
  const HostVerdict verdict = DecideHost(policy(), endpoint);
  // It shares nothing, since the session outlives its connections.
  if (verdict.allowed)
    co_return std::shared_ptr<const v1::NetworkPolicy>(std::shared_ptr<void>(), &policy());
  v1::Denial denial = Explain(endpoint, verdict);
  if (name_process) name_process(client, denial);
  const bool may_go_on = co_await Hold(verdict, denial);
  if (may_go_on) {
    const auto widened = std::make_shared<v1::NetworkPolicy>(policy());
    *widened->add_hosts() = ParseHostRule(endpoint.ToString()).value_or(v1::HostRule());
    co_return widened;
  }
  std::string fix = denial.fix();
  if (config_.may_ask() && verdict.reason == HostVerdict::Reason::kNotListed &&
      !denial.sensitive()) {
    fix += Cat("; or from inside: safehouse ask connect ", ShellQuote(denial.target()),
               " --reason TEXT");
  }
  co_return Failure({Cat(denial.target(), " is blocked: ", denial.rule()), fix, EACCES});
}

Task<bool> Session::Hold(HostVerdict verdict, std::optional<v1::Denial> denial, bool is_lookup) {
  if (denial && routine_requests_.Take(*denial)) denial->set_quiet(true);
  if (!config_.may_ask() || verdict.reason != HostVerdict::Reason::kNotListed ||
      (denial && denial->quiet())) {
    if (denial) Record(*denial);
    co_return false;
  }
  v1::GatewayReport report;
  report.mutable_held()->set_id(++latest_held_);
  report.mutable_held()->set_is_lookup(is_lookup);
  if (denial) *report.mutable_held()->mutable_denial() = *denial;
  const auto held = held_[latest_held_] = std::make_shared<Held>();
  Send(report);
  asio::error_code ignored;
  co_await held->released.async_wait(asio::redirect_error(asio::use_awaitable, ignored));
  co_return held->may_go_on;
}

void Session::Release(const v1::Release& release) {
  if (const auto held = held_.extract(release.id())) {
    held.mapped()->may_go_on = release.may_go_on();
    held.mapped()->released.cancel();
  }
}

void Session::ReportJudged(uint64_t attempt) const {
  v1::GatewayReport report;
  report.set_judged(attempt);
  Send(report);
}

void Session::Record(const v1::Denial& denial) {
  v1::GatewayReport report;
  report.mutable_event()->set_time_micros(NowMicros());
  *report.mutable_event()->mutable_denial() = denial;
  if (!denial.quiet() && routine_requests_.Take(denial))
    report.mutable_event()->mutable_denial()->set_quiet(true);
  Send(report);
}

void Session::Record(v1::BrokeredRequest request) const {
  // Some services take their token in the path.
  request.set_path(RedactArguments({request.path()})[0]);
  v1::GatewayReport report;
  report.mutable_event()->set_time_micros(NowMicros());
  *report.mutable_event()->mutable_brokered() = std::move(request);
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
