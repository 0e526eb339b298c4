#pragma once

#include <string_view>

#include "lib/compiler/team_set.h"
#include "lib/compiler/toml_value.h"

namespace safehouse {

// Reads the tables of a team.toml that hold rules.

// The table `name` of `parent`, which may be missing.
Result<PolicyFile> ReadCeiling(const TomlChecker& checker, const TomlValue& parent,
                               std::string_view name);
Result<RepositoryRules> ReadRepository(const TomlChecker& checker, const TomlValue& table);
Result<ExceptionRules> ReadException(const TomlChecker& checker, const TomlValue& table);
// One [secret.NAME]. A required one also joins the set's defaults, and locks its variables.
Result<> AddSecret(const TomlChecker& checker, const TomlValue& table, TeamSet& set);

}  // namespace safehouse
