#pragma once

#include <cerrno>
#include <string_view>

#include "lib/base/result.h"
#include "safehouse/v1/policy.pb.h"

// Refusing a grant that a team's lock would overrule, with the team and the rule. The daemon judges
// names; the client judges again where links and git directories are known.
namespace safehouse {

// True for what the user wrote or typed, as against a default of Safehouse's or a team's.
bool IsUsersOwn(const v1::Origin& origin);

inline bool IsTeamLock(const v1::FileRule& rule) {
  return rule.locked() && rule.effect() == v1::FileRule::DENY && !rule.only_if_secret() &&
         !rule.origin().team().empty();
}

// The code of an error by which a team refuses a launch. No system call fails with it.
inline constexpr int kRefusedByTeam = EDOM;

Failure RefuseForbidden(std::string_view what, const v1::Origin& asker, std::string_view rule,
                        const v1::Origin& lock, std::string_view home);

// Fails if `grant` names something under `lock`. A broader grant passes, and is cut to fit.
// `as_written` is the team's rule, if that is not the lock itself.
Result<> JudgeAgainstLock(const v1::FileRule& grant, const v1::FileRule& lock,
                          std::string_view home, std::string_view as_written = {});

// Fails if the teams' locks leave nothing of `grant`.
Result<> JudgeHostGrant(const v1::Policy& policy, const v1::HostRule& grant);

}  // namespace safehouse
