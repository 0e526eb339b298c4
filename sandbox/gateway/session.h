#pragma once

#include <functional>
#include <map>
#include <optional>

#include "lib/policy/host_rules.h"
#include "safehouse/v1/gateway.pb.h"
#include "sandbox/gateway/brokers/certificates.h"
#include "sandbox/gateway/io/stream.h"
#include "sandbox/gateway/routine_requests.h"

namespace safehouse::gateway {

// What all of a session's connections share: its rules, its secrets and the line to its warden.
class Session {
 public:
  Session(v1::GatewayConfig config, int warden);

  // Creates the authority, and writes what the session's programs should trust into `bundle`.
  Result<> StartBroker(int bundle);

  const v1::GatewayConfig& config() const { return config_; }
  const v1::NetworkPolicy& policy() const { return config_.policy(); }
  // The warden has checked and recorded it.
  void Grant(const v1::HostRule& rule) { *config_.mutable_policy()->add_hosts() = rule; }

  Millis stall_limit() const;
  Millis idle_limit() const { return 30 * stall_limit(); }

  bool IsBrokered(const Endpoint& endpoint) const;
  const SessionAuthority& authority() const { return authority_; }
  TrustedRoots& roots() { return roots_; }

  // Each records a denial for `client`, and returns it as a failure with the code EACCES.
  Failure Refuse(const Stream& client, const Endpoint& endpoint, const HostVerdict& verdict);
  Failure Refuse(const Stream& client, std::string_view action, std::string_view target,
                 const Error& error);
  // The machine's own proxy has turned the gateway away.
  Failure RefuseLogin(const Stream& client, const Endpoint& endpoint);

  // Has the warden ask the person about an endpoint that is merely not listed. True if it may be
  // reached after all. Otherwise `denial`, if there is one, has been recorded.
  Task<bool> Hold(HostVerdict verdict, std::optional<v1::Denial> denial, bool is_lookup = false);
  void Release(const v1::Release& release);
  void ReportJudged(uint64_t attempt) const;

  // The policy for one connection, which has one more rule if the person has let that through.
  Task<Result<std::shared_ptr<const v1::NetworkPolicy>>> Admit(const Stream& client,
                                                               Endpoint endpoint);

  v1::Denial Explain(const Endpoint& endpoint, const HostVerdict& verdict) const;
  void Record(const v1::Denial& denial);
  void Record(v1::BrokeredRequest request) const;
  void Answer(const Result<>& outcome) const;

  // Lives as long as the session.
  Traffic& TrafficTo(const Endpoint& endpoint);
  void ReportTraffic();

  // Set where the session has a namespace of its own.
  std::function<void(const Stream& client, v1::Denial& denial)> name_process;
  std::map<std::string, std::string> names_by_synthetic_address;

  // `endpoint`, with a synthetic address replaced by the name that it was handed out for.
  Endpoint WithRealName(Endpoint endpoint) const;

 private:
  void Send(const v1::GatewayReport& report) const;

  struct Held {
    asio::steady_timer released{Loop(), kForever};
    bool may_go_on = false;
  };

  std::map<uint64_t, std::shared_ptr<Held>> held_;
  uint64_t latest_held_ = 0;
  v1::GatewayConfig config_;
  int warden_;
  TrustedRoots roots_;
  SessionAuthority authority_;
  RoutineRequests routine_requests_;
  std::map<std::string, Traffic> traffic_;
};

}  // namespace safehouse::gateway
