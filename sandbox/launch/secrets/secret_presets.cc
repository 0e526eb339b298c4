#include "sandbox/launch/secrets/secret_presets.h"

#include <array>

#include "lib/base/random.h"
#include "lib/base/strings.h"

namespace safehouse {
namespace {

struct SecretPreset {
  std::string_view name;
  std::string_view variables;
  std::string_view hosts;
  std::string_view headers;
};

constexpr std::array<SecretPreset, 4> kSecretPresets{{
    {"anthropic", "ANTHROPIC_API_KEY", "api.anthropic.com:443", "x-api-key,authorization"},
    {"openai", "OPENAI_API_KEY,CODEX_API_KEY", "api.openai.com:443", "authorization"},
    {"gemini", "GEMINI_API_KEY", "generativelanguage.googleapis.com:443",
     "x-goog-api-key,authorization"},
    {"github", "GH_TOKEN,GITHUB_TOKEN", "github.com:443,api.github.com:443,uploads.github.com:443",
     "authorization"},
}};

// The first match is kept.
constexpr auto kPublicKeyPrefixes = std::to_array<std::string_view>(
    {"sk-ant-api03-", "sk-ant-oat01-", "sk-ant-", "sk-proj-", "sk-svcacct-", "sk-or-v1-", "sk-",
     "github_pat_", "ghp_", "gho_", "ghu_", "ghs_", "glpat-", "AIza", "npm_", "hf_", "xoxb-"});

// Says what it is to whoever finds it in a log, and lets a program that remembers a key by its
// ending recognise the next session's.
constexpr std::string_view kPlaceholderEnding = "safehouseplaceholder";
constexpr size_t kMinPlaceholderDigits = 12;

}  // namespace

std::optional<v1::SecretBinding> PresetBinding(std::string_view name) {
  for (const SecretPreset& preset : kSecretPresets) {
    if (preset.name != name) continue;
    v1::SecretBinding binding;
    for (const std::string& one : SplitList(preset.variables, ',')) binding.add_variables(one);
    for (const std::string& one : SplitList(preset.hosts, ',')) binding.add_hosts(one);
    for (const std::string& one : SplitList(preset.headers, ',')) binding.add_headers(one);
    return binding;
  }
  return std::nullopt;
}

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
