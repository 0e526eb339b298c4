#pragma once

#include <map>
#include <set>

#include "lib/compiler/catalogue.h"
#include "lib/compiler/plan.h"

namespace safehouse {

// Which built-in modules a request gets.
struct Selection {
  const Catalogue* catalogue = nullptr;
  v1::Platform platform = v1::PLATFORM_UNSPECIFIED;
  std::set<const BuiltInModule*> chosen;  // in the catalogue's order
  std::set<const BuiltInModule*> by_command;
  std::map<const BuiltInModule*, v1::Origin> forbidden;

  bool IsInForce(const BuiltInModule* module) const {
    return chosen.contains(module) && WorksOn(*module, platform);
  }
  bool Lifts(const Statement& statement) const {
    return !statement.options.unless.empty() &&
           IsInForce(catalogue->Find(statement.options.unless));
  }
};

// Fails if the user asks for a module that is unknown or forbidden.
Result<Selection> SelectModules(const v1::CompileRequest& request, const Plan& plan);

}  // namespace safehouse
