#include "lib/compiler/ceiling.h"

#include "lib/base/paths.h"
#include "lib/compiler/exceptions.h"
#include "lib/compiler/file_rules.h"
#include "lib/policy/features.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "lib/policy/team_locks.h"

namespace safehouse {
namespace {

FileRules RulesOfModule(const BuiltInModule& module, const v1::CompileRequest& request) {
  FileRules rules;
  const Section section = MakeSection(module.rules, LayerOf(module), request.platform());
  for (const Statement* statement : section.statements) {
    if (statement->key() == Key::kPath) AppendFileRules(*statement, section, request, rules);
  }
  return rules;
}

// Adds a locked copy of `deny` that leaves alone what the defaults reopen under it, such as
// ~/.ssh/known_hosts, and for those paths a second one for the access that they do not reopen.
void AppendLockedCopies(v1::FileRule deny, const v1::Policy& policy, const v1::Origin& ban,
                        FileRules& locked) {
  Strings reopened;
  uint32_t reopened_access = 0;
  for (const v1::FileRule& allow : policy.files()) {
    if (allow.layer() >= layer::kWorkdir) break;  // the modules' rules come first
    if (!Allows(allow, deny.access()) || !IsWithin(allow.path(), deny.path()) ||
        !Reopens(allow, deny)) {
      continue;
    }
    reopened.emplace_back(RelativeTo(RuleTarget(allow), deny.path()));
    reopened_access |= allow.access();
  }
  deny.set_layer(layer::kLocked);
  deny.set_locked(true);
  *deny.mutable_origin() = ban;
  if (!reopened.empty() && (deny.access() & ~reopened_access) != 0) {
    v1::FileRule& rest = *locked.Add() = deny;
    rest.set_access(deny.access() & ~reopened_access);
  }
  if (Contains(reopened, "")) return;
  for (const std::string& pattern : reopened) deny.add_except(pattern);
  *locked.Add() = std::move(deny);
}

std::string_view VariableStem(std::string_view name) { return name.substr(0, name.find('*')); }

bool NamesOverlap(std::string_view a, std::string_view b) {
  return a == b || (a.ends_with('*') && b.starts_with(VariableStem(a))) ||
         (b.ends_with('*') && a.starts_with(VariableStem(b)));
}

// Access that file rules do not model cannot be weighed against a ceiling: a Mach service may do
// anything on the session's behalf.
Result<> JudgeSeatbelt(const Plan& plan, const v1::Policy& policy) {
  const Section& ceiling = plan.ceilings.front();
  const auto refuse = [&](std::string_view what, const v1::Origin& asker) {
    return plan.Enforce(
        RefuseForbidden(what, asker, "rules, which a Seatbelt allow could get round",
                        ceiling.OriginOf(*ceiling.statements.front()), policy.home()));
  };
  for (const v1::DarwinRule& rule : policy.darwin()) {
    if (!rule.deny() && IsUsersOwn(rule.origin())) return refuse(rule.operation(), rule.origin());
  }
  for (const std::string& form : policy.seatbelt_passthrough()) {
    if (!form.starts_with("(deny ")) return refuse(form, MakeOrigin("--append-profile"));
  }
  return {};
}

// The access, other than to metadata, that `rule` gives to all of HOME.
uint32_t AccessToAllOfHome(const v1::FileRule& rule, std::string_view home) {
  const bool is_wide = rule.effect() == v1::FileRule::ALLOW && rule.pattern().empty() &&
                       !rule.only_itself() && IsWithin(home, rule.path());
  return is_wide ? rule.access() & ~uint32_t{v1::ACCESS_STAT} : 0;
}

// A feature that grants the whole disk could be spelled as a flag.
Result<> JudgeWideGrant(const v1::CompileRequest& request, const Selection& selection,
                        const v1::FileRule& grant) {
  const uint32_t asked = AccessToAllOfHome(grant, request.home());
  if (asked == 0) return {};
  for (const auto& [module, ban] : selection.forbidden) {
    for (const v1::FileRule& rule : RulesOfModule(*module, request)) {
      if ((AccessToAllOfHome(rule, request.home()) & asked) != 0) {
        return RefuseForbidden(Cat("opening all of ", grant.path()), grant.origin(),
                               Cat("forbid ", module->name), ban, request.home());
      }
    }
  }
  return {};
}

Result<> JudgeFileGrant(const v1::Policy& policy, const v1::FileRule& grant) {
  for (const v1::FileRule& deny : policy.files()) {
    if (IsTeamLock(deny)) TRY(JudgeAgainstLock(grant, deny, policy.home()));
  }
  return {};
}

}  // namespace

void LockForbidden(const v1::CompileRequest& request, const Selection& selection,
                   v1::Policy& policy) {
  FileRules locked;
  for (auto [module, ban] : selection.forbidden) {
    ban.set_reason(Cat("The team forbids ", module->name));
    v1::Ban& listed = *policy.add_bans();
    listed.set_module(module->name);
    *listed.mutable_origin() = ban;
    v1::Origin lock = ban;
    lock.set_lifted_by(module->name);  // so that the client knows which defaults these copy
    for (v1::FileRule& rule : *policy.mutable_files()) {
      if (rule.effect() != v1::FileRule::DENY || !IsBuiltIn(rule.origin()) ||
          rule.origin().lifted_by() != module->name) {
        continue;
      }
      if (rule.only_if_secret()) {
        // The first such rule judges a file, and its origin says how strictly, so no copy would do.
        rule.set_locked(true);
        rule.mutable_origin()->set_team(ban.team());
      } else {
        AppendLockedCopies(rule, policy, lock, locked);
      }
    }
    for (v1::FileRule& rule : RulesOfModule(*module, request)) {
      // No deny can say "not all of HOME at once", so live grants are judged against this mark.
      if (const uint32_t access = AccessToAllOfHome(rule, request.home()); access != 0) {
        v1::FileRule& mark = *locked.Add() =
            MakeRule(v1::FileRule::SENSITIVE, access, request.home(), layer::kLocked, ban);
        mark.set_only_itself(true);
        mark.set_locked(true);
      }
      if (!Allows(rule, v1::ACCESS_CONNECT) || IsWithin(request.home(), RuleTarget(rule))) continue;
      rule.set_effect(v1::FileRule::DENY);
      rule.set_access(v1::ACCESS_CONNECT);
      rule.set_layer(0);
      rule.set_is_directory(false);
      AppendLockedCopies(rule, policy, ban, locked);
    }
  }
  policy.mutable_files()->MergeFrom(locked);
}

Result<> JudgeRequest(const v1::CompileRequest& request, const Plan& plan,
                      const Selection& selection, const v1::Policy& policy) {
  if (plan.ceilings.empty()) return {};
  for (const v1::FileRule& rule : policy.files()) {
    if (rule.effect() != v1::FileRule::ALLOW) continue;
    if (rule.layer() == layer::kWorkdir) {
      v1::FileRule reading = rule;
      reading.set_access(kGrantRead);
      TRY(plan.Enforce(JudgeFileGrant(policy, reading)));
    } else if (IsUsersOwn(rule.origin())) {
      TRY(plan.Enforce(JudgeFileGrant(policy, rule)));
    } else {
      continue;
    }
    TRY(plan.Enforce(JudgeWideGrant(request, selection, rule)));
  }
  for (const v1::HostRule& rule : policy.network().hosts()) {
    if (!rule.deny() && IsUsersOwn(rule.origin())) TRY(plan.Enforce(JudgeHostGrant(policy, rule)));
  }
  if (request.whole_environment())
    TRY(JudgeVariable("*", MakeOrigin("--env"), plan, policy.home()));
  for (const std::string& name : request.passed_variables()) {
    TRY(JudgeVariable(name, MakeOrigin("--env-pass"), plan, policy.home()));
  }
  return JudgeSeatbelt(plan, policy);
}

Result<bool> JudgeVariable(std::string_view name, const v1::Origin& asker, const Plan& plan,
                           std::string_view home) {
  for (const Section& ceiling : plan.ceilings) {
    for (const Statement* statement : ceiling.statements) {
      if (statement->key() != Key::kDenyVariable || !NamesOverlap(name, statement->value) ||
          ExceptsVariable(plan, ceiling, *statement, name)) {
        continue;
      }
      if (!IsUsersOwn(asker)) return false;
      TRY(plan.Enforce(
          RefuseForbidden(name == "*" ? "passing every variable" : Cat("passing ", name), asker,
                          Cat("env deny ", statement->value), ceiling.OriginOf(*statement), home)));
      return false;
    }
  }
  return true;
}

Result<bool> JudgeReveal(std::string_view name, const v1::Origin& asker, const Plan& plan,
                         const Selection& selection, std::string_view home) {
  for (const auto& [module, ban] : selection.forbidden) {
    if (module->name != NameOf(Feature::kProjectSecrets)) continue;
    if (!IsUsersOwn(asker)) return false;
    TRY(plan.Enforce(
        RefuseForbidden(Cat("revealing ", name), asker, Cat("forbid ", module->name), ban, home)));
    return false;
  }
  return JudgeVariable(name, asker, plan, home);
}

}  // namespace safehouse
