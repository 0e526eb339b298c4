#include "sandbox/views/view_copies.h"

#include "lib/base/files.h"
#include "lib/base/path_resolution.h"
#include "lib/base/paths.h"

namespace safehouse {
namespace {

// The tool's other files stay where they are, and the policy judges each through its link.
Result<> LinkNeighbours(const std::string& file, const std::string& folder) {
  const std::string original(ParentOf(file));
  for (const DirectoryEntry& entry : TRY(ListDirectory(original))) {
    const std::string target = JoinPath(original, entry.name);
    if (target != file && symlink(target.c_str(), JoinPath(folder, entry.name).c_str()) != 0) {
      return FailWithErrno("cannot link", target);
    }
  }
  return {};
}

}  // namespace

std::vector<Placeholder> PlaceholdersOf(const v1::Policy& policy, const v1::WardenSetup& setup) {
  return Mapped(policy.network().secrets(), [&](const v1::SecretBinding& secret) {
    return Placeholder{
        TextAt(setup.placeholders(), secret.name()),
        {secret.variables().begin(), secret.variables().end()},
        Mapped(secret.hosts(), [](const auto& host) { return host.substr(0, host.rfind(':')); })};
  });
}

Result<> PointToolsAtViews(const Evaluator& evaluator, const v1::WardenSetup& setup,
                           Environment& environment) {
  const v1::Policy& policy = evaluator.policy();
  for (const v1::FileRule& rule : policy.files()) {
    const std::string& variable = rule.view_variable();
    if (variable.empty() || !rule.pattern().empty() || rule.via_link()) continue;
    const std::string folder = JoinPath(setup.info_directory(), variable);
    const std::string real = ResolvePath(rule.path()).path;
    if (FileType(folder) != 0 || evaluator.FindViewRule(real) == nullptr) continue;
    const Result<std::string> content = ReadFile(real, kMaxViewedBytes);
    const auto view =
        content ? MakeView(rule.view(), *content, {PlaceholdersOf(policy, setup)}) : std::nullopt;
    if (!view) continue;
    const std::string copy = JoinPath(folder, BaseName(rule.path()));
    TRY(MakeDirectories(folder));
    const UniqueFd file = TRY(OpenFile(copy, O_WRONLY | O_CREAT | O_EXCL));
    TRY(WriteAll(file.get(), *view));
    const bool names_folder = variable.ends_with("_DIR") || variable.ends_with("_HOME");
    if (names_folder) TRY(LinkNeighbours(rule.path(), folder));
    environment[variable] = names_folder ? folder : copy;
  }
  return {};
}

}  // namespace safehouse
