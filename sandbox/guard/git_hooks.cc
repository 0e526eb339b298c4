#include "sandbox/guard/git_hooks.h"

#include <array>

#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/policy/rules.h"
#include "sandbox/guard/git_guard.h"

namespace safehouse {
namespace {

bool IsInterpreter(std::string_view program) {
  return program.starts_with("python") || program.starts_with("ruby") || program == "node" ||
         program == "bun";
}

// The names under which a tool may be known. A package's install script runs in its own folder.
std::vector<std::string_view> ToolNames(const Strings& arguments, std::string_view directory) {
  if (arguments.empty()) return {};
  if (!IsInterpreter(BaseName(arguments[0]))) return {BaseName(arguments[0])};
  std::vector<std::string_view> names;
  for (size_t i = 1; i < std::min<size_t>(arguments.size(), 3); ++i) {
    names.push_back(BaseName(arguments[i]));
  }
  if (BaseName(ParentOf(directory)) == "node_modules") names.push_back(BaseName(directory));
  return names;
}

}  // namespace

bool IsGitHook(const v1::Policy& policy, std::string_view path) {
  return BaseName(ParentOf(path)) == "hooks" && IsInGuardedGit(policy, path);
}

bool IsClosedOnlyAsHook(const Evaluator& evaluator, std::string_view path) {
  if (!IsGitHook(evaluator.policy(), path) || evaluator.CanWrite(path)) return false;
  const std::string beside = AnyNameIn(ParentOf(ParentOf(path)));
  const auto closes_it_too = [&](const v1::FileRule* rule) {
    return Denies(*rule, v1::ACCESS_WRITE) && rule->origin().source() != kGitSource &&
           Matches(*rule, path) && !Matches(*rule, beside);
  };
  return evaluator.CanWrite(beside) &&
         std::none_of(evaluator.rules().begin(), evaluator.rules().end(), closes_it_too);
}

bool IsLfsHook(std::string_view path, std::string_view content) {
  const std::string_view name = BaseName(path);
  if (!Contains(Split("pre-push,post-checkout,post-commit,post-merge", ','), name)) return false;
  constexpr std::string_view kMissing =
      "This repository is configured for Git LFS but 'git-lfs' was not found on your path. If you "
      "no longer wish to use Git LFS, remove this hook by deleting ";
  const std::string place =
      Cat("the '", name,
          "' file in the hooks directory (set by 'core.hookspath'; usually '.git/hooks')");
  // Its releases differ only in how they say that it is missing.
  const Strings complaints{Cat(R"(echo >&2 "\n)", kMissing, ".git/hooks/", name, R"(.\n")"),
                           Cat(R"(echo >&2 "\n)", kMissing, "'.git/hooks/", name, R"('.\n")"),
                           Cat(R"(echo >&2 "\n)", kMissing, place, R"(.\n")"),
                           Cat(R"(printf >&2 "\n%s\n\n" ")", kMissing, place, R"(.")")};
  return std::any_of(complaints.begin(), complaints.end(), [&](const std::string& complaint) {
    return content == Cat("#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || { ", complaint,
                          "; exit 2; }\ngit lfs ", name, " \"$@\"\n");
  });
}

std::string CommandToInstallHook(std::string_view path, const Strings& arguments,
                                 std::string_view working_directory) {
  constexpr auto kInstallers = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"git", "git init"},  // which copies the hooks of the user's template
      {"git-lfs", "git lfs install"},
      {"lefthook", "lefthook install"},
      {"overcommit", "overcommit --install"},
      {"pre-commit", "pre-commit install"},
      {"pre_commit", "pre-commit install"},
      {"prek", "prek install"},
      {"simple-git-hooks", "npx simple-git-hooks"},
  });
  const std::vector<std::string_view> names = ToolNames(arguments, working_directory);
  for (const auto& [tool, command] : kInstallers) {
    if (!Contains(names, tool)) continue;
    const std::string_view hook = BaseName(path);
    if (tool.starts_with("pre") && hook != "pre-commit" && Contains(hook, '-') &&
        IsAsciiWord(hook, "-")) {
      return Cat(command, " --hook-type=", hook);
    }
    const bool is_package = arguments[0].find("/node_modules/") != std::string::npos;
    return Cat(tool == "lefthook" && is_package ? "npx " : "", command);
  }
  return {};
}

std::string CommandToSetHooksPath(std::string_view value) {
  // husky gives up before it has written its hooks, so the setting alone would not be enough.
  if (value == ".husky/_") return "npx husky";
  if (value == ".husky") return "npx husky install";
  if (const size_t husky = value.rfind("/.husky"); husky != std::string_view::npos) {
    return ShellJoin({"npm", Cat("--prefix=", value.substr(0, husky)), "run", "prepare"});
  }
  return ShellJoin({"git", "config", "core.hooksPath", std::string(value)});
}

}  // namespace safehouse
