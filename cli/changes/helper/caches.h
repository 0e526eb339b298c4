#pragma once

#include <string_view>

// Files that tools make again, so that a clash between two versions of one loses nothing.
namespace safehouse::copy {

// True for what test runners, linters and interpreters leave behind. A name that could also be a
// person's counts only if git ignores the path.
bool IsInCache(std::string_view path, bool is_ignored);

// True for a compiler's or a package manager's usual output. Ask only about ignored paths.
bool IsInBuildOutput(std::string_view path);

}  // namespace safehouse::copy
