#pragma once

#include <string>
#include <string_view>

#include "safehouse/v1/policy.pb.h"

// What one file rule means, alone and beside another.
namespace safehouse {

// The access bits that the policy keys stand for.
inline constexpr uint32_t kGrantRead = v1::ACCESS_READ | v1::ACCESS_STAT;
inline constexpr uint32_t kGrantWrite = kGrantRead | v1::ACCESS_WRITE;
inline constexpr uint32_t kGrantConnect = v1::ACCESS_CONNECT | v1::ACCESS_STAT;
inline constexpr uint32_t kDenyWrite = v1::ACCESS_WRITE;
// Leaves metadata, so that listing a folder beside a closed file still works.
inline constexpr uint32_t kDenyAll = v1::ACCESS_READ | v1::ACCESS_WRITE | v1::ACCESS_CONNECT;

v1::Origin MakeOrigin(std::string_view source, std::string_view reason = {}, uint32_t line = 0);

v1::FileRule MakeRule(v1::FileRule::Effect effect, uint32_t access, std::string_view path,
                      uint32_t layer, const v1::Origin& origin);

inline bool Allows(const v1::FileRule& rule, uint32_t access) {
  return rule.effect() == v1::FileRule::ALLOW && (rule.access() & access) != 0;
}

inline bool Denies(const v1::FileRule& rule, uint32_t access) {
  return rule.effect() == v1::FileRule::DENY && (rule.access() & access) != 0;
}

// The rule's path followed by its pattern.
std::string RuleTarget(const v1::FileRule& rule);

// `path` is absolute and normal, with links resolved.
bool Matches(const v1::FileRule& rule, std::string_view path);

// As Matches, for what follows the rule's own path.
bool MatchesRelative(const v1::FileRule& rule, std::string_view relative);

// A name in `folder` that no rule singles out, for asking what its contents get by default. No rule
// can name it, since their paths hold no control character.
std::string AnyNameIn(std::string_view folder);

// True if the rule could match something strictly under `directory` without matching `directory`.
bool MayStartBelow(const v1::FileRule& rule, std::string_view directory);

// True if `allow` outranks `deny` wherever both match a path: it is of a later layer, and names
// the denied path or something under it. Depends on the two rules alone.
bool Reopens(const v1::FileRule& allow, const v1::FileRule& deny);

// True for the defaults that Safehouse ships or derives, as against what a user or team wrote.
bool IsBuiltIn(const v1::Origin& origin);

// Whether a module or feature is in force.
bool HasModule(const v1::Policy& policy, std::string_view name);

// "~/.config/safehouse/policy.toml:12"
std::string DescribeOrigin(const v1::Origin& origin, std::string_view home);

// "deny ~/.ssh (builtin:base/secrets.toml:7)"
std::string DescribeRule(const v1::FileRule& rule, std::string_view home);

// The same, followed by what narrows it, such as ", itself only".
std::string DescribeRuleInFull(const v1::FileRule& rule, std::string_view home);

}  // namespace safehouse
