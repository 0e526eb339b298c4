#include "sandbox/guard/parent_folders.h"

#include "lib/base/paths.h"
#include "lib/base/strings.h"
#include "lib/policy/pattern.h"
#include "lib/policy/rules.h"

namespace safehouse {
namespace {

constexpr std::string_view kWorkspaceNames =
    "package.json node_modules pnpm-workspace.yaml *.lock *-lock.* bun.lockb lerna.json nx.json "
    "turbo.json deno.json* pyproject.toml setup.py setup.cfg Pipfile .venv pixi.toml Cargo.toml "
    "go.mod go.work Gemfile pom.xml settings.gradle* composer.json mix.exs stack.yaml "
    "cabal.project "
    "WORKSPACE* MODULE.bazel .env .env.*";
constexpr std::string_view kSettingsNames =
    "tsconfig*.json jsconfig.json *.config.js *.config.*js *.config.*ts .babelrc* .browserslistrc "
    ".eslintrc* .prettierrc* .postcssrc* biome.json* bunfig.toml .npmrc .yarnrc* .nvmrc .*-version "
    ".tool-versions mise.toml .mise.toml uv.toml ruff.toml .ruff.toml pytest.ini tox.ini mypy.ini "
    "conftest.py .flake8 .cargo rust-toolchain* rustfmt.toml .rustfmt.toml clippy.toml .mvn "
    ".rubocop.yml global.json Directory.*.props Directory.*.targets NuGet.* nuget.config "
    ".clang-format .clang-tidy .editorconfig .ignore .gitignore";

bool IsListed(std::string_view names, std::string_view name) {
  return std::ranges::any_of(Split(names, ' '),
                             [&](std::string_view pattern) { return MatchesName(pattern, name); });
}

}  // namespace

bool LeadsToGrant(const Evaluator& evaluator, v1::Access access, std::string_view folder) {
  const v1::Policy& policy = evaluator.policy();
  if (evaluator.Decide(access, folder).rule != nullptr) return false;
  // Outside HOME, or above the project, a tool that may not write has somewhere else to go.
  if (access == v1::ACCESS_WRITE && folder != policy.home() &&
      (!IsWithin(folder, policy.home()) || IsWithin(policy.workdir(), folder))) {
    return false;
  }
  return std::ranges::any_of(evaluator.rules(), [&](const v1::FileRule* rule) {
    return Allows(*rule, static_cast<uint32_t>(access)) && IsStrictlyWithin(rule->path(), folder);
  });
}

UpwardSearch ClassifyUpwardSearch(const Evaluator& evaluator, std::string_view path) {
  const v1::Policy& policy = evaluator.policy();
  if (!IsStrictlyWithin(policy.workdir(), ParentOf(path))) return UpwardSearch::kNone;
  const bool is_workspace = IsListed(kWorkspaceNames, BaseName(path));
  if ((!is_workspace && !IsListed(kSettingsNames, BaseName(path))) ||
      evaluator.Decide(v1::ACCESS_READ, path).rule != nullptr ||
      std::ranges::any_of(evaluator.rules(), [&](const v1::FileRule* rule) {
        return rule->effect() == v1::FileRule::ALLOW && IsWithin(rule->path(), path);
      })) {
    return UpwardSearch::kNone;
  }
  // In a monorepo the project is part of that workspace.
  const std::string& repository = policy.enclosing_repository();
  return is_workspace && (repository.empty() || !IsWithin(path, repository))
             ? UpwardSearch::kForWorkspace
             : UpwardSearch::kForSettings;
}

}  // namespace safehouse
