#pragma once

#include <string>

#include "lib/base/result.h"

// The user's keyring, through its own tool: `security` on macOS, `secret-tool` on Linux. Items and
// their texts are letters, digits, hyphens and underscores. No text is ever an argument.
namespace safehouse {

Result<> PutInKeyring(const std::string& item, const std::string& text);
Result<std::string> ReadFromKeyring(const std::string& item);
Result<> RemoveFromKeyring(const std::string& item);

}  // namespace safehouse
