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

Result<> JudgeResolvedGrant(const ResolvedPolicy& resolution, const v1::Policy& ceiling,
                            v1::FileRule grant) {
  const v1::Policy& policy = resolution.policy();
  const ResolvedPath& resolved = resolution.Followed(grant.path());
  grant.set_path(resolved.path);
  if (const v1::Origin* ban = FindHooksBan(ceiling)) TRY(JudgeGitGrant(policy, grant, *ban));
  for (const v1::FileRule& lock : ceiling.files()) {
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

// `ceiling` is the policy itself, or its trial.
Result<> JudgeResolved(const ResolvedPolicy& resolution, const v1::Policy& ceiling) {
  for (const v1::FileRule& rule : resolution.policy().files()) {
    if (rule.effect() == v1::FileRule::ALLOW && !rule.via_link() && IsUsersOwn(rule.origin())) {
      TRY(JudgeResolvedGrant(resolution, ceiling, rule));
    }
  }
  for (const v1::SecretBinding& secret : resolution.policy().network().secrets()) {
    TRY(JudgeSecret(ceiling, secret));
  }
  return {};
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
  if (resolution.policy().teams().empty()) return {};
  return JudgeResolved(resolution, resolution.policy());
}

void ResolveTrial(ResolutionDraft& draft) {
  if (!draft.policy().has_trial()) return;
  v1::Policy& trial = *draft.mutable_policy().mutable_trial();
  for (int i = 0, count = trial.files_size(); i < count; ++i) {
    const std::string& target = draft.Followed(trial.files(i).path()).path;
    if (target == trial.files(i).path()) continue;
    v1::FileRule twin = trial.files(i);
    twin.set_path(target);
    twin.set_via_link(true);
    *trial.add_files() = std::move(twin);
  }
  const Result<> verdict = JudgeResolved(draft, trial);
  if (!verdict && !Contains(trial.objections(), verdict.error().cause)) {
    trial.add_objections(verdict.error().cause);
  }
}

}  // namespace safehouse
