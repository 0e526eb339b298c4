
#include <array>

#include "cli/changes/helper/review/review.h"
#include "lib/base/paths.h"
#include "lib/policy/pattern.h"

namespace safehouse::copy {
namespace {

struct Risk {
  std::string_view patterns;  // lower case, with spaces between; each may start in any directory
  std::string_view reason;
};

constexpr std::array<Risk, 9> kRisks{{
    {".envrc .mise.toml mise.toml mise.local.toml", "a shell runs it on entering the folder"},
    {".husky .githooks .pre-commit-config.yaml lefthook.yml .lefthook.yml", "git hooks run it"},
    {".gitattributes .gitmodules head", "it can steer git to other programs or repositories"},
    {".vscode .idea .zed .devcontainer .devcontainer.json *.code-workspace .exrc .nvim.lua "
     ".dir-locals.el",
     "an editor runs its tasks and settings"},
    {"package.json .npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs setup.py pyproject.toml build.rs "
     ".cargo/config.toml gemfile composer.json",
     "a package manager runs its scripts"},
    {"makefile gnumakefile justfile taskfile.yml rakefile gradlew mvnw", "a build runs it"},
    {".github/workflows .github/actions .gitlab-ci.yml .circleci .buildkite jenkinsfile "
     "azure-pipelines.yml bitbucket-pipelines.yml .travis.yml",
     "CI runs it"},
    {".mcp.json .claude/settings*.json .claude/hooks .codex .gemini/settings.json .cursor/mcp.json "
     ".cursor/hooks.json opencode.json .opencode .github/hooks",
     "an agent runs its hooks and servers"},
    {".safehouse.toml .safehouse", "it is policy for later sessions"},
}};

// A pattern may start at any name that begins no later than `last_start`.
std::string_view ReasonByName(const std::string& path, size_t last_start) {
  static const auto patterns = [] {
    std::vector<std::pair<std::string, std::string_view>> all;
    for (const Risk& risk : kRisks) {
      for (std::string& one : SplitList(risk.patterns, ' '))
        all.emplace_back(std::move(one), risk.reason);
    }
    return all;
  }();
  for (std::string_view rest = path;; rest.remove_prefix(rest.find('/') + 1)) {
    for (const auto& [pattern, reason] : patterns) {
      const bool names_folder = pattern.starts_with('.');
      if (names_folder ? MatchesPathOrAncestor(pattern, rest) : MatchesPath(pattern, rest))
        return reason;
    }
    if (!Contains(rest, '/') || path.size() - rest.size() >= last_start) return "";
  }
}

bool LeadsOutside(const Workspace& workspace, const Change& change) {
  const std::string& project = workspace.copy.project();
  const std::string target =
      NormalizePath(change.after().link_target(), ChildPath(project, DirectoryPart(change.path)));
  // After a name, ".." may climb out of another link's target.
  std::string_view rest = change.after().link_target();
  while (rest.starts_with("../")) rest.remove_prefix(3);
  return !IsWithin(target, project) || (rest != ".." && Contains(Split(rest, '/'), ".."));
}

}  // namespace

std::string RiskOf(const Workspace& workspace, const Change& change) {
  if (!IsFile(change.after()) && !IsLink(change.after())) return "";
  const bool is_ignored = !change.ignored_root.empty();
  const size_t last_start = is_ignored ? change.ignored_root.rfind('/') + 1 : change.path.size();
  if (const std::string_view reason = ReasonByName(ToLower(change.path), last_start);
      !reason.empty()) {
    return std::string(reason);
  }
  if (IsLink(change.after()) && (!is_ignored || change.ignored_root == change.path) &&
      LeadsOutside(workspace, change)) {
    return "the link may lead out of the project";
  }
  return workspace.IsWatched(change.path) ? "the session's policy watches it" : "";
}

}  // namespace safehouse::copy
