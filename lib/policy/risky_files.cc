#include "lib/policy/risky_files.h"

#include <array>

#include "lib/base/strings.h"
#include "lib/policy/pattern.h"

namespace safehouse {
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

}  // namespace

std::string_view WhyItRunsOutside(std::string_view relative_path, size_t last_start) {
  const std::string path = ToLower(relative_path);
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

}  // namespace safehouse
