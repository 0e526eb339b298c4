#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

// Tells the secrets in a user's set-up from the settings beside them.
namespace safehouse {

// By its name, or by a password or a token in its value.
bool VariableHoldsCredential(std::string_view name, std::string_view value);

// By its name or its first 64 KiB. Scripts and prose speak of tokens without holding one, so in
// those only a value that looks like one counts.
bool SetupFileHoldsSecret(const std::string& path, mode_t mode);

}  // namespace safehouse
