#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "safehouse/v1/network.pb.h"

// What Safehouse knows about particular services' keys.
namespace safehouse {

// For "anthropic", "openai", "gemini" and "github".
std::optional<v1::SecretBinding> PresetBinding(std::string_view name);

// A random placeholder that passes a program's check of a key's shape. Of `value` it keeps only the
// length, and a prefix that all keys of that kind share.
std::string MakePlaceholder(std::string_view value);

}  // namespace safehouse
