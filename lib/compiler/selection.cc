#include "lib/compiler/selection.h"

#include "lib/policy/rules.h"
#include "lib/policy/team_locks.h"

namespace safehouse {
namespace {

// What a default brings along is left out where forbidden; what the user asks for is refused.
enum class Asker { kDefault, kUser };

class Selector {
 public:
  Selector(Selection& selection, const Plan& plan, std::string_view home)
      : selection_(selection), plan_(plan), home_(home) {}

  Result<> Choose(const BuiltInModule& module, const v1::Origin& origin, Asker asker) {
    if (const auto ban = selection_.forbidden.find(&module); ban != selection_.forbidden.end()) {
      if (asker == Asker::kDefault) return {};
      return plan_.Enforce(RefuseForbidden(Cat("`", module.name, "`"), origin,
                                           Cat("forbid ", module.name), ban->second, home_));
    }
    if (!selection_.chosen.insert(&module).second || !WorksOn(module, selection_.platform)) {
      return {};
    }
    for (const Statement& statement : module.rules.statements) {
      if (statement.key() != Key::kEnable || !statement.AppliesTo(selection_.platform)) continue;
      const BuiltInModule& brought = *TRY(selection_.catalogue->Require(statement.value));
      TRY(Choose(brought, origin, Asker::kDefault));
    }
    return {};
  }

  Result<> ChooseByName(std::string_view name, const v1::Origin& origin) {
    const auto module = selection_.catalogue->Require(ToLower(Trim(name)));
    return Choose(*TRY(Explained(module, DescribeOrigin(origin, home_))), origin,
                  origin.team().empty() ? Asker::kUser : Asker::kDefault);
  }

 private:
  Selection& selection_;
  const Plan& plan_;
  std::string_view home_;
};

bool IsSelectedByCommand(const BuiltInModule& module, const v1::CompileRequest& request) {
  const auto names_command = [&](const std::string& name) {
    return Contains(request.command_names(), name);
  };
  const auto names_bundle = [&](const std::string& name) {
    return !request.app_bundle().empty() && ToLower(name) == ToLower(request.app_bundle());
  };
  return std::any_of(module.commands.begin(), module.commands.end(), names_command) ||
         std::any_of(module.bundles.begin(), module.bundles.end(), names_bundle);
}

}  // namespace

Result<Selection> SelectModules(const v1::CompileRequest& request, const Plan& plan) {
  Selection selection{TRY(Catalogue::Get()), request.platform()};
  for (const Section& ceiling : plan.ceilings) {
    for (const Statement* statement : ceiling.statements) {
      if (statement->key() != Key::kForbid) continue;
      // A name that this version lacks cannot be enabled either.
      const BuiltInModule* module = selection.catalogue->Find(statement->value);
      if (module != nullptr && !IsAlwaysOn(*module)) {
        selection.forbidden.emplace(module, ceiling.OriginOf(*statement));
      }
    }
  }
  Selector selector(selection, plan, request.home());
  const v1::Origin command = MakeOrigin("the command");
  for (const BuiltInModule& module : selection.catalogue->modules()) {
    if (IsSelectedByCommand(module, request)) selection.by_command.insert(&module);
    if (IsAlwaysOn(module) || selection.by_command.contains(&module)) {
      TRY(selector.Choose(module, command, Asker::kUser));
    }
  }
  for (const Section& section : plan.sections) {
    for (const Statement* statement : section.statements) {
      if (statement->key() != Key::kEnable) continue;
      TRY(selector.ChooseByName(statement->value, section.OriginOf(*statement)));
    }
  }
  for (const v1::NamedOption& feature : request.features()) {
    TRY(selector.ChooseByName(feature.value(), feature.origin().source().empty()
                                                   ? MakeOrigin("--enable")
                                                   : feature.origin()));
  }
  return selection;
}

}  // namespace safehouse
