#include "lib/compiler/exceptions.h"

#include <algorithm>

#include "lib/base/paths.h"
#include "lib/compiler/catalogue.h"
#include "lib/compiler/file_rules.h"
#include "lib/compiler/statement_text.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/layers.h"
#include "lib/policy/pattern.h"
#include "lib/policy/rules.h"

namespace safehouse {
namespace {

bool NameOneModule(const std::string& one, const std::string& other) {
  const Result<const Catalogue*> catalogue = Catalogue::Get();
  return one == other || (catalogue && (*catalogue)->Find(one) != nullptr &&
                          (*catalogue)->Find(one) == (*catalogue)->Find(other));
}

// What stands in the ceiling in place of `lock`: itself, another statement, or nothing.
const Statement* Widened(const Statement* lock, const Statement& wish, Plan& plan) {
  if (wish.key() == Key::kEnable) {
    return lock->key() == Key::kForbid && NameOneModule(lock->value, wish.value) ? nullptr : lock;
  }
  const bool opens_network = wish.key() == Key::kNetworkMode && wish.value == "open";
  if (opens_network && lock->key() == Key::kAllowHost) return nullptr;
  // The list that takes its place implies an allowlist.
  if (wish.key() == Key::kAllowHost && lock->key() == Key::kNetworkMode && lock->value == "off")
    return nullptr;
  if (lock->key() != wish.key()) return lock;
  switch (wish.key()) {
    case Key::kNetworkMode:
      return opens_network ? &wish : lock;
    case Key::kTimeLimit:
    case Key::kMemoryLimit:
    case Key::kProcessLimit:
      return &wish;
    case Key::kCommands:
    case Key::kGitPush: {
      Statement longer = *lock;
      longer.items.insert(longer.items.end(), wish.items.begin(), wish.items.end());
      plan.files.push_back(std::make_shared<const PolicyFile>(PolicyFile{{}, {std::move(longer)}}));
      return plan.files.back()->statements.data();
    }
    default:
      return lock;
  }
}

void WidenCeiling(const Section& exception, Section& ceiling, Plan& plan) {
  const bool was_off = std::ranges::any_of(ceiling.statements, [](const Statement* lock) {
    return lock->key() == Key::kNetworkMode && lock->value == "off";
  });
  for (const Statement* wish : exception.statements) {
    for (const Statement*& lock : ceiling.statements) lock = Widened(lock, *wish, plan);
    std::erase(ceiling.statements, nullptr);
  }
  // A network that was off gets the hosts that are named, and no others.
  const bool lists_hosts = Contains(Mapped(ceiling.statements, &Statement::key), Key::kAllowHost);
  const auto opens = [](const Statement* wish) {
    return wish->key() == Key::kNetworkMode && wish->value == "open";
  };
  if ((!lists_hosts && !was_off) || std::ranges::any_of(exception.statements, opens)) return;
  for (const Statement* wish : exception.statements) {
    if (wish->key() == Key::kAllowHost) ceiling.statements.push_back(wish);
  }
}

// From a subfolder, `./` also means the repository's root, as it does in a lock.
std::optional<v1::CompileRequest> AtRepositoryRoot(const v1::CompileRequest& request) {
  std::string root;
  for (const v1::EnclosingRepository& repository : request.enclosing_repositories()) {
    if (IsWithin(request.workdir(), repository.root())) root = std::max(root, repository.root());
  }
  if (root.empty() || !request.git_directory().empty()) return std::nullopt;
  v1::CompileRequest moved = request;
  moved.set_workdir(root);
  return moved;
}

void CarveOut(const v1::FileRule& grant, FileRules& rules) {
  const std::string target = RuleTarget(grant);
  for (int i = 0, count = rules.size(); i < count; ++i) {
    v1::FileRule& lock = rules[i];
    if (!lock.locked() || lock.origin().team() != grant.origin().team() ||
        !Denies(lock, grant.access()))
      continue;
    const uint32_t kept = lock.access() & ~grant.access();
    if (target == RuleTarget(lock) ||
        (grant.pattern().empty() && IsWithin(lock.path(), grant.path()))) {
      lock.set_access(kept);
    } else if (IsWithin(grant.path(), lock.path())) {
      // Reading is freed, say, and writing stays locked there too.
      v1::FileRule rest = lock;
      rest.set_access(kept);
      lock.add_except(std::string(RelativeTo(target, lock.path())));
      *rules.Add() = std::move(rest);
    }
  }
  const auto is_spent = [](const v1::FileRule& rule) {
    return rule.effect() == v1::FileRule::DENY && rule.access() == 0;
  };
  rules.erase(std::remove_if(rules.begin(), rules.end(), is_spent), rules.end());
}

}  // namespace

void PlanExceptions(const v1::CompileRequest& request, const Governance& governance, Plan& plan) {
  const Strings pinned = Mapped(governance.pinned_remotes, NormalRemote);
  const Strings present = Mapped(request.remote_urls(), NormalRemote);
  for (const auto& team : governance.teams) {
    for (const ExceptionRules& rules : team->exceptions) {
      if (rules.last_day < governance.today || !rules.IsFor(governance.user)) continue;
      if (!rules.remotes.empty() &&
          (governance.remotes_in_doubt || !MatchesAnyRemote(rules.remotes, pinned))) {
        if (!MatchesAnyRemote(rules.remotes, present)) continue;
        plan.withholds_exception = true;
        plan.warnings.push_back(MakeNotice(
            Cat("a session could have set this project's git remote, so the exception \"",
                rules.why, "\" is left out (review: safehouse policy approve)"),
            ""));
        continue;
      }
      Section section = MakeSection(rules.widens, layer::kTeamDefaults + 1, request.platform());
      section.team = team->Stamp();
      for (Section& ceiling : plan.ceilings) {
        if (ceiling.team == section.team) WidenCeiling(section, ceiling, plan);
      }
      plan.exceptions.push_back({&rules, section});
      std::erase_if(section.statements,
                    [](const Statement* wish) { return wish->key() != Key::kAllowHost; });
      plan.sections.push_back(std::move(section));
    }
  }
  std::erase_if(plan.ceilings, [](const Section& ceiling) { return ceiling.statements.empty(); });
}

void ApplyExceptions(const v1::CompileRequest& request, const Plan& plan, v1::Policy& policy) {
  const std::optional<v1::CompileRequest> at_root =
      plan.exceptions.empty() ? std::nullopt : AtRepositoryRoot(request);
  for (const auto& [rules, section] : plan.exceptions) {
    v1::TeamException& listed = *policy.add_exceptions();
    *listed.mutable_origin() = MakeOrigin(section.source, rules->why, rules->line);
    listed.mutable_origin()->set_team(section.team);
    listed.set_last_day(rules->LastDayText());
    for (const Statement* wish : section.statements) {
      listed.add_widens(DescribeStatement(*wish));
      if (wish->key() == Key::kPath)
        AppendFileRules(*wish, section, request, *listed.mutable_files());
      if (wish->key() == Key::kPath && at_root && wish->value.starts_with("./"))
        AppendFileRules(*wish, section, *at_root, *listed.mutable_files());
      if (wish->key() == Key::kEnable) listed.add_features(wish->value);
      if (wish->key() != Key::kAllowHost) continue;
      if (const auto host = ParseHostRule(wish->value)) *listed.add_hosts() = *host;
    }
    for (const v1::FileRule& grant : listed.files()) CarveOut(grant, *policy.mutable_files());
    for (v1::HostRule& deny : *policy.mutable_network()->mutable_hosts()) {
      if (!deny.locked() || deny.origin().team() != section.team) continue;
      for (const v1::HostRule& host : listed.hosts()) {
        if (MatchesHost(deny.host(), host.host()) || MatchesHost(host.host(), deny.host()))
          *deny.add_except() = host;
      }
    }
  }
}

bool ExceptsVariable(const Plan& plan, const Section& ceiling, const Statement& deny,
                     std::string_view name) {
  for (const ExceptionInForce& exception : plan.exceptions) {
    for (const Statement* wish : exception.section.statements) {
      if (exception.section.team == ceiling.team && wish->key() == Key::kPassVariable &&
          (MatchesName(wish->value, name) || MatchesName(wish->value, deny.value))) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace safehouse
