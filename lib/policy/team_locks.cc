#include "lib/policy/team_locks.h"

#include "lib/base/paths.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/rules.h"

namespace safehouse {

bool IsUsersOwn(const v1::Origin& origin) {
  return !origin.source().empty() && origin.team().empty() && !IsBuiltIn(origin);
}

Failure RefuseForbidden(std::string_view what, const v1::Origin& asker, std::string_view rule,
                        const v1::Origin& lock, std::string_view home) {
  const bool names_asker = !asker.source().empty() && !IsBuiltIn(asker);
  return Failure({Cat(what, names_asker ? Cat(" (", DescribeOrigin(asker, home), ")") : "",
                      " is forbidden by team ", lock.team(), ": locked ", rule, " (", lock.source(),
                      ":", lock.line(), ")"),
                  "do without it, or ask whoever signs the team's policies", kRefusedByTeam});
}

Result<> JudgeAgainstLock(const v1::FileRule& grant, const v1::FileRule& lock,
                          std::string_view home, std::string_view as_written) {
  const uint32_t lost = lock.access() & grant.access();
  if (lost == 0 || (grant.pattern().empty() && !IsWithin(grant.path(), lock.path()))) return {};
  const std::string target = RuleTarget(grant);
  if (!Matches(lock, target)) return {};
  const std::string_view verb = (lost & v1::ACCESS_READ) != 0    ? "reading "
                                : (lost & v1::ACCESS_WRITE) != 0 ? "writing "
                                                                 : "connecting to ";
  const std::string rule = Cat(lock.access() == kDenyWrite ? "readonly " : "deny ",
                               AbbreviateHome(RuleTarget(lock), home));
  return RefuseForbidden(Cat(verb, AbbreviateHome(target, home)), grant.origin(),
                         as_written.empty() ? rule : as_written, lock.origin(), home);
}

Result<> JudgeHostGrant(const v1::Policy& policy, const v1::HostRule& grant) {
  const auto refuse = [&](std::string_view rule, const v1::Origin& lock) {
    return RefuseForbidden(Cat("connecting to ", HostRuleTarget(grant)), grant.origin(), rule, lock,
                           policy.home());
  };
  for (const v1::HostRule& deny : policy.network().hosts()) {
    if (deny.locked() && Includes(deny, grant)) {
      return refuse(Cat("deny ", HostRuleTarget(deny)), deny.origin());
    }
  }
  // A grant that a ceiling leaves a part of is cut to that part.
  for (const v1::HostCeiling& ceiling : policy.network().ceilings()) {
    const auto overlaps = [&](const v1::HostRule& allow) {
      return Includes(allow, grant) || Includes(grant, allow);
    };
    if (std::none_of(ceiling.allow().begin(), ceiling.allow().end(), overlaps)) {
      return refuse("allowlist", ceiling.origin());
    }
  }
  return {};
}

}  // namespace safehouse
