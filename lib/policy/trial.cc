#include "lib/policy/trial.h"

#include <algorithm>

#include "lib/base/paths.h"
#include "lib/policy/branch_rules.h"
#include "lib/policy/denials.h"
#include "lib/policy/details.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/rules.h"
#include "lib/policy/team_locks.h"

namespace safehouse {
namespace {

constexpr uint16_t kDnsPort = 53;

v1::Denial WouldRefuse(v1::Operation operation, std::string_view action, std::string_view target,
                       std::string rule) {
  v1::Denial denial;
  denial.set_trial(true);
  denial.set_operation(operation);
  denial.set_action(std::string(action));
  denial.set_target(std::string(target));
  denial.set_count(1);
  denial.set_rule(std::move(rule));
  denial.set_fix(
      "none needed yet; if your work needs this, tell whoever signs the team's policies");
  return denial;
}

}  // namespace

std::optional<v1::Denial> Trial::JudgeFile(v1::Operation operation, std::string_view path) const {
  const v1::Access access = AccessFor(operation);
  // The trial has locks alone, so a verdict names a rule only where one of them matches.
  const v1::FileRule* lock = locks_.Decide(access, path).rule;
  if (lock == nullptr) return std::nullopt;
  return WouldRefuse(operation, OperationName(operation), path,
                     DescribeRule(*lock, policy_.home()));
}

std::optional<v1::Denial> Trial::JudgeProgram(const std::string& path) const {
  if (locks_.IsListedCommand(path)) return JudgeFile(v1::OPERATION_EXEC, path);
  const std::string origin = DescribeOrigin(policy_.trial().commands().origin(), policy_.home());
  return WouldRefuse(v1::OPERATION_EXEC, "exec", path,
                     Cat("not in [commands] allow (", origin, ")"));
}

std::optional<v1::Denial> Trial::JudgeTraffic(const v1::HostTraffic& traffic) const {
  const v1::NetworkPolicy& network = policy_.trial().network();
  const Result<Endpoint> endpoint = ParseEndpoint(traffic.host());
  if (!endpoint || traffic.connections() == 0) return std::nullopt;
  // These may be the session's own server, the gateway, or a lookup that the gateway would answer.
  if (traffic.is_direct() && (endpoint->host == kLocalhost || endpoint->port == kDnsPort)) {
    return std::nullopt;
  }
  const HostVerdict verdict = DecideHost(network, *endpoint);
  // An allowlist that is in force has listed it, if only by a grant to the running session.
  if (verdict.allowed || (verdict.reason == HostVerdict::Reason::kNotListed &&
                          policy_.network().mode() == v1::NETWORK_MODE_ALLOWLIST)) {
    return std::nullopt;
  }
  const bool may_be_listed = traffic.is_direct() && verdict.reason != HostVerdict::Reason::kMode;
  v1::Denial denial =
      WouldRefuse(v1::OPERATION_CONNECT, may_be_listed ? "address" : "connect", traffic.host(),
                  Cat(may_be_listed ? "unless its name is listed: " : "",
                      DescribeHostVerdict(network, verdict, policy_.home())));
  denial.set_count(traffic.connections());
  return denial;
}

std::optional<v1::Denial> Trial::JudgeLocalServer(uint16_t port) const {
  v1::HostTraffic traffic;
  traffic.set_host(Endpoint{Cat(kLocalhost), port}.ToString());
  traffic.set_connections(1);
  return port == kDnsPort ? std::nullopt : JudgeTraffic(traffic);
}

std::vector<v1::Denial> Trial::JudgeLaunch(const v1::SessionStarted& started) const {
  Strings causes(policy_.trial().objections().begin(), policy_.trial().objections().end());
  for (const v1::Requirement& requirement : policy_.trial().requirements()) {
    for (const v1::Guarantee& guarantee : started.guarantees()) {
      if (guarantee.holds() || guarantee.name() != requirement.guarantee()) continue;
      causes.push_back(Cat(DescribeOrigin(requirement.origin(), policy_.home()), " requires `",
                           guarantee.name(), "`, which the session lacks"));
    }
  }
  return Mapped(causes, [](const std::string& cause) {
    const v1::Denial refused = LaunchDenial(cause);
    return WouldRefuse(refused.operation(), refused.action(), refused.target(), cause);
  });
}

std::vector<v1::Denial> Trial::Judge(const v1::Event& event) const {
  if (event.has_started()) return JudgeLaunch(event.started());
  std::vector<v1::Denial> denials;
  const auto add = [&](std::optional<v1::Denial> denial) {
    if (denial) denials.push_back(std::move(*denial));
  };
  if (event.has_program()) add(JudgeProgram(event.program().path()));
  if (event.has_traffic()) add(JudgeTraffic(event.traffic()));
  for (const auto& change : ListChanges(event.files()))
    add(JudgeFile(v1::OPERATION_WRITE, change.second));
  for (const v1::RefUpdate& update : event.push().updates()) {
    if (update.outcome() != "sent" || !update.ref().starts_with(kBranchPrefix)) continue;
    const PushObjection objection =
        ObjectionToBranch(update.ref().substr(kBranchPrefix.size()), policy_.trial().git());
    if (!objection.is_locked) continue;
    add(WouldRefuse(v1::OPERATION_OTHER, "push", Cat(event.push().repository(), " ", update.ref()),
                    objection.rule));
  }
  if (event.rule().granted_by_user() && event.rule().has_file()) {
    const v1::FileRule& grant = event.rule().file();
    for (const v1::FileRule& lock : policy_.trial().files()) {
      const Result<> granted = JudgeAgainstLock(grant, lock, policy_.home());
      if (!granted)
        add(WouldRefuse(v1::OPERATION_OTHER, "grant", grant.path(), granted.error().cause));
    }
  }
  return denials;
}

bool TrialLocksOpenPath(const Evaluator& enforced, uint32_t access) {
  for (const v1::FileRule& lock : enforced.policy().trial().files()) {
    const auto is_open = [&](const v1::FileRule* grant) {
      const uint32_t shared = access & lock.access();
      if (!Allows(*grant, shared)) return false;
      if (Matches(lock, RuleTarget(*grant))) return true;
      // Where the lock begins, a deny that is in force may have closed it already.
      if (Matches(*grant, lock.path()))
        return !lock.pattern().empty() || enforced.CanRead(lock.path());
      return !lock.pattern().empty() && IsWithin(grant->path(), lock.path()) &&
             MayStartBelow(lock, grant->path());
    };
    if (std::ranges::any_of(enforced.rules(), is_open)) return true;
  }
  return false;
}

bool NeedsGateway(const v1::Policy& policy) {
  const v1::NetworkMode mode = policy.network().mode();
  return mode == v1::NETWORK_MODE_ALLOWLIST || !policy.network().secrets().empty() ||
         (mode == v1::NETWORK_MODE_OPEN && policy.trial().network().mode() > v1::NETWORK_MODE_OPEN);
}

v1::Denial LaunchDenial(std::string_view cause) {
  v1::Denial denial;
  denial.set_action("launch");
  denial.set_target("the launch");
  denial.set_count(1);
  denial.set_rule(std::string(cause));
  return denial;
}

}  // namespace safehouse
