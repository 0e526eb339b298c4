#pragma once

#include <cstdint>
#include <string_view>

#include "lib/base/strings.h"

// Seatbelt's words: operations, how wildcards group them, filters and modifiers.
namespace safehouse::seatbelt {

bool IsOperation(std::string_view name);

// The operations that `name` stands for, in the spelling that we compare: an old alias becomes its
// wildcard, and `file*`, `network*` and `process*` become their members.
Strings ResolveOperation(std::string_view name);

// True if `operation` is `group`, or a member of that wildcard.
bool Includes(std::string_view group, std::string_view operation);

// The v1::Access bit that decides a resolved operation; 0 if file rules have no say in it.
uint32_t AccessOf(std::string_view operation);

// True if Linux has nothing that the operation could govern.
bool ExistsOnlyOnDarwin(std::string_view operation);

// Only these may be applied in a rule: anything else could be code that changes other rules.
bool IsFilter(std::string_view name);

// True if `name`-prefix and `name`-regex are filters too.
bool HasPatternVariants(std::string_view name);

// Modifiers that change how a verdict is reported, and never the confinement.
bool IsReportingModifier(std::string_view name);

}  // namespace safehouse::seatbelt
