#pragma once

#include <string>
#include <string_view>

#include "lib/base/result.h"

// Writes literal paths into policy files.
namespace safehouse {

// "./x" under `workdir` unless that is empty, "~/x" under `home`, or else absolute. Fails for a
// path that a policy file would read as a pattern, or cannot hold.
Result<std::string> PolicyEntryFor(std::string_view path, std::string_view home,
                                   std::string_view workdir);

// A string literal of TOML, which JSON reads too. `text` must be UTF-8.
std::string TomlString(std::string_view text);

}  // namespace safehouse
