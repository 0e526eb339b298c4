#include "sandbox/launch/secrets/placeholder.h"

#include <array>

#include "lib/base/random.h"
#include "lib/base/strings.h"

namespace safehouse {
namespace {

// The first match is kept.
constexpr auto kPublicKeyPrefixes = std::to_array<std::string_view>(
    {"sk-ant-api03-", "sk-ant-oat01-", "sk-ant-", "sk-proj-", "sk-svcacct-", "sk-or-v1-", "sk-",
     "github_pat_", "ghp_", "gho_", "ghu_", "ghs_", "glpat-", "AIza", "npm_", "hf_", "xoxb-"});

// Says what it is to whoever finds it in a log, and lets a program that remembers a key by its
// ending recognise the next session's.
constexpr std::string_view kPlaceholderEnding = "safehouseplaceholder";
constexpr size_t kMinPlaceholderDigits = 12;

}  // namespace

std::string MakePlaceholder(std::string_view value) {
  std::string placeholder;
  for (const std::string_view prefix : kPublicKeyPrefixes) {
    if (placeholder.empty() && value.starts_with(prefix)) placeholder = prefix;
  }
  const size_t length = std::max(
      value.size(), placeholder.size() + kMinPlaceholderDigits + kPlaceholderEnding.size());
  while (placeholder.size() < length) placeholder += RandomHex(32);
  placeholder.resize(length - kPlaceholderEnding.size());
  return placeholder.append(kPlaceholderEnding);
}

}  // namespace safehouse
