#include "sandbox/launch/secrets/codex_key.h"

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/process.h"

namespace safehouse {
namespace {

bool HoldsOpenAiKey(const v1::SecretBinding& binding) {
  return Contains(binding.variables(), "OPENAI_API_KEY") &&
         Contains(binding.hosts(), "api.openai.com:443");
}

// A line of config.toml, or a word of the command.
bool ChoosesProvider(std::string_view text) {
  const std::string_view key = Trim(text.substr(0, text.find('=')));
  if (key == "model_provider") return text.find("\"openai\"") == std::string_view::npos;
  return Contains(Split("openai_base_url profile --profile -p --oss", ' '), key);
}

}  // namespace

void OfferKeyToCodex(const Strings& command, v1::Policy& policy) {
  if (std::ranges::none_of(policy.network().secrets(), HoldsOpenAiKey)) return;
  for (v1::Module& module : *policy.mutable_modules()) {
    // It has arguments only if the command is Codex itself.
    if (module.name() != "codex" || module.arguments().empty()) continue;
    std::string folder = GetVariable("CODEX_HOME");
    if (folder.empty()) folder = JoinPath(policy.home(), ".codex");
    const std::string settings = ReadFile(JoinPath(folder, "config.toml")).value_or("");
    if (std::ranges::any_of(SplitLines(settings), ChoosesProvider) ||
        std::ranges::any_of(command, ChoosesProvider) || !GetVariable("OPENAI_BASE_URL").empty()) {
      return;
    }
    for (const char* word :
         {"-c", "model_provider=\"safehouse\"", "-c",
          R"(model_providers.safehouse={name="OpenAI",env_key="OPENAI_API_KEY"})"}) {
      module.add_arguments(word);
    }
  }
}

}  // namespace safehouse
