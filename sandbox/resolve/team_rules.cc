#include "lib/policy/features.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/layers.h"
#include "lib/policy/team_locks.h"
#include "sandbox/guard/git_guard.h"
#include "sandbox/resolve/passes.h"

namespace safehouse {
namespace {

const v1::Origin* FindHooksBan(const v1::Policy& policy) {
  for (const v1::Ban& ban : policy.bans()) {
    if (ban.module() == NameOf(Feature::kGitHooks)) return &ban.origin();
  }
  return nullptr;
}

bool IsGitGuard(const v1::FileRule& rule) {
  return rule.effect() == v1::FileRule::DENY && rule.origin().source() == kGitSource;
}

// Also in a repository that this session does not guard, since it is granted only that part.
Result<> JudgeGitGrant(const v1::Policy& policy, const v1::FileRule& grant, const v1::Origin& ban) {
  const auto judge = [&](v1::FileRule guard) {
    *guard.mutable_origin() = ban;
    return JudgeAgainstLock(grant, guard, policy.home(),
                            Cat("forbid ", NameOf(Feature::kGitHooks)));
  };
  for (const v1::FileRule& rule : policy.files()) {
    if (IsGitGuard(rule)) TRY(judge(rule));
  }
  for (const char* pattern : {"**/.git/hooks", "**/.git/config"}) {
    v1::FileRule anywhere = MakeRule(v1::FileRule::DENY, kDenyWrite, "/", layer::kLocked, ban);
    anywhere.set_pattern(pattern);
    TRY(judge(std::move(anywhere)));
  }
  return {};
}

Result<> JudgeResolvedGrant(const ResolvedPolicy& resolution, v1::FileRule grant) {
  const v1::Policy& policy = resolution.policy();
  const ResolvedPath& resolved = resolution.Followed(grant.path());
  grant.set_path(resolved.path);
  if (const v1::Origin* ban = FindHooksBan(policy)) TRY(JudgeGitGrant(policy, grant, *ban));
  for (const v1::FileRule& lock : policy.files()) {
    if (IsTeamLock(lock) && (lock.via_link() || !resolved.links.empty())) {
      TRY(JudgeAgainstLock(grant, lock, policy.home()));
    }
  }
  return {};
}

// A secret that keeps one of its hosts is cut to fit, as any broader grant is.
Result<> JudgeSecret(const v1::Policy& policy, const v1::SecretBinding& secret) {
  Result<> verdict;
  for (const std::string& host : secret.hosts()) {
    v1::HostRule wanted = TRY(ParseHostRule(host));
    *wanted.mutable_origin() = MakeOrigin(Cat("--secret ", secret.name()));
    verdict = JudgeHostGrant(policy, wanted);
    if (verdict) break;
  }
  return verdict;
}

}  // namespace

void LockGitGuards(ResolutionDraft& draft) {
  const v1::Origin* ban = FindHooksBan(draft.policy());
  if (ban == nullptr) return;
  for (v1::FileRule& rule : *draft.mutable_policy().mutable_files()) {
    if (!IsGitGuard(rule)) continue;
    rule.set_locked(true);
    rule.mutable_origin()->set_team(ban->team());
    rule.mutable_origin()->clear_lifted_by();
  }
}

Result<> RefuseLockedGrants(const ResolvedPolicy& resolution) {
  const v1::Policy& policy = resolution.policy();
  if (policy.teams().empty()) return {};
  for (const v1::FileRule& rule : policy.files()) {
    if (rule.effect() == v1::FileRule::ALLOW && !rule.via_link() && IsUsersOwn(rule.origin())) {
      TRY(JudgeResolvedGrant(resolution, rule));
    }
  }
  for (const v1::SecretBinding& secret : policy.network().secrets()) {
    TRY(JudgeSecret(policy, secret));
  }
  return {};
}

}  // namespace safehouse
