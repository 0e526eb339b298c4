#include "sandbox/resolve/editors.h"

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/policy/features.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/layers.h"
#include "sandbox/resolve/resolution_draft.h"
#include "sandbox/resolve/settings_values.h"

namespace safehouse {
namespace {

constexpr std::string_view kIdeSource = "builtin:features/ide.toml";

std::optional<EditorLock> ReadEditorLock(const std::string& path, const v1::Policy& policy) {
  const std::string_view name = BaseName(path);
  EditorLock lock{.port = std::string(name.substr(0, name.find('.')))};
  const std::string text = ReadFile(path).value_or("");
  if (const size_t colon = text.find(':', text.find("\"pid\"")); colon != text.npos) {
    lock.pid = static_cast<pid_t>(std::strtol(&text[colon + 1], nullptr, 10));
  }
  bool has_project = false;
  for (const SettingValue& setting : ReadSettingValues(v1::FORMAT_JSON, text)) {
    has_project |= setting.key == "workspaceFolders" && setting.value.starts_with('/') &&
                   IsWithin(policy.workdir(), setting.value);
  }
  return has_project ? std::optional(lock) : std::nullopt;
}

}  // namespace

std::vector<EditorLock> EditorLocks(const v1::Policy& policy) {
  std::vector<EditorLock> locks;
  for (const v1::FileRule& rule : policy.files()) {
    // A session that could write a lock could name any port.
    if (rule.origin().source() != kIdeSource ||
        Evaluator(policy).CanWrite(AnyNameIn(rule.path()))) {
      continue;
    }
    for (const auto& entry : ListDirectory(rule.path()).value_or(std::vector<DirectoryEntry>())) {
      if (entry.type != S_IFREG || !entry.name.ends_with(".lock")) continue;
      if (auto lock = ReadEditorLock(JoinPath(rule.path(), entry.name), policy))
        locks.push_back(*lock);
    }
  }
  return locks;
}

void AllowEditors(ResolutionDraft& draft) {
  if (!HasFeature(draft.policy(), Feature::kIde) ||
      draft.policy().network().mode() != v1::NETWORK_MODE_ALLOWLIST) {
    return;
  }
  Strings ports = Mapped(EditorLocks(draft.policy()), &EditorLock::port);
  for (const char* variable : {"CLAUDE_CODE_SSE_PORT", "GEMINI_CLI_IDE_SERVER_PORT"}) {
    ports.push_back(GetVariable(variable));
  }
  for (const std::string& port : ports) {
    Result<v1::HostRule> rule = ParseHostRule(Cat(kLocalhost, ":", port));
    if (!rule || rule->port() == 0) continue;
    rule->set_layer(layer::kBase);  // so that it reopens no deny
    *rule->mutable_origin() = MakeOrigin(kIdeSource, "The editor listens here");
    *draft.mutable_policy().mutable_network()->add_hosts() = *rule;
  }
}

}  // namespace safehouse
