#pragma once

#include <string>

#include "common/strings.h"

namespace safehouse {

// Where the repository at a directory's root keeps its data.
//
// A session can write every file that says so, and so each pointer is believed only if what it
// names points back.
struct GitLayout {
  std::string common_directory;  // objects, config and hooks; empty if this is no repository
  Strings sibling_worktrees;
  bool has_pointer_file = false;  // `.git` is a file or a link
  // Where it leads, if that does not point back. Never granted, and guarded if it is writable.
  std::string unconfirmed_directory;
};

GitLayout FindGitLayout(const std::string& root);

// Every directory at or above one of `paths` that has a `.git`, and not only the nearest, which a
// session could have made. A repository that holds all of `home` is no project, and is left out.
Strings FindEnclosingRepositories(const Strings& paths, std::string_view home);

}  // namespace safehouse
