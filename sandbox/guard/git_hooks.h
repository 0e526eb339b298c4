#pragma once

#include <string>
#include <string_view>

#include "lib/base/strings.h"
#include "lib/policy/evaluator.h"

// What is known of git's hooks, and of the tools that install them.
namespace safehouse {

// True for a file in a guarded git directory's `hooks`.
bool IsGitHook(const v1::Policy& policy, std::string_view path);

// True if only the guard on git's hooks keeps the session from writing the hook at `path`.
bool IsClosedOnlyAsHook(const Evaluator& evaluator, std::string_view path);

// True if `content` is, to the byte, what git-lfs installs as the hook at `path`. Such a hook runs
// only the user's own git-lfs.
bool IsLfsHook(std::string_view path, std::string_view content);

// The command that does what the process with these `arguments` meant to do to the hook at `path`.
// It holds none of the process's own words. Empty for an unknown tool.
std::string CommandToInstallHook(std::string_view path, const Strings& arguments,
                                 std::string_view working_directory);

// The command that finishes the work of a tool that wanted this `core.hooksPath`.
std::string CommandToSetHooksPath(std::string_view value);

}  // namespace safehouse
