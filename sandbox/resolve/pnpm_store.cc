#include "sandbox/resolve/pnpm_store.h"

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "sandbox/resolve/settings_values.h"

namespace safehouse {
namespace {

struct PnpmDialect {
  const char* variable;
  v1::FileFormat format;
  std::string_view key;
  std::string_view project_file;
};

constexpr PnpmDialect kNewPnpm{"pnpm_config_store_dir", v1::FORMAT_YAML, "storeDir",
                               "pnpm-workspace.yaml"};
constexpr PnpmDialect kOldPnpm{"npm_config_store_dir", v1::FORMAT_INI, "store-dir", ".npmrc"};

// The project's choice, or else the user's, or else `store`.
std::string ChosenStore(const v1::Policy& policy, const PnpmDialect& dialect, std::string store) {
  Strings files;
  for (const v1::FollowedFile& file : policy.followed()) {
    if (Contains(file.write(), dialect.key)) files.push_back(file.path());
  }
  if (!policy.workdir().empty()) files.push_back(JoinPath(policy.workdir(), dialect.project_file));
  for (const std::string& file : files) {
    const std::string text = ReadFile(file, kMebibyte / 16).value_or("");
    if (text.find(dialect.key) == std::string::npos) continue;
    for (const auto& [key, value] : ReadSettingValues(dialect.format, text)) {
      if (key == dialect.key) store = ExpandHome(value, policy.home());
    }
  }
  return store;
}

// npm warns of the old variable, so it is set only where pnpm is likely to be used.
bool MayUseOldPnpm(const ResolvedPolicy& resolution, const std::string& store) {
  const auto has = [&](const std::string& folder, std::string_view name) {
    return FileType(JoinPath(folder, name)) != 0;
  };
  const std::string& project = resolution.policy().workdir();
  return has(project, "pnpm-lock.yaml") ||
         ((has(store, "v10") || has(store, "v3")) && !has(project, "package-lock.json"));
}

}  // namespace

void SettlePnpmStore(ResolutionDraft& draft) {
  const v1::Policy& policy = draft.policy();
  const auto usual = policy.environment().defaults().find(kNewPnpm.variable);
  if (usual == policy.environment().defaults().end()) return;
  Environment& environment = draft.mutable_environment();
  // pnpm itself makes sense of a relative path, or of one with a variable in it.
  if (environment[kNewPnpm.variable] == usual->second) {
    const std::string store = ChosenStore(policy, kNewPnpm, usual->second);
    environment.erase(kNewPnpm.variable);
    if (store.starts_with('/')) environment.emplace(kNewPnpm.variable, store);
  }
  const std::string store = ChosenStore(policy, kOldPnpm, usual->second);
  if (store.starts_with('/') && MayUseOldPnpm(draft, store)) {
    environment.try_emplace(kOldPnpm.variable, store);
  }
}

}  // namespace safehouse
