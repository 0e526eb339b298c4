#pragma once

#include <string>

#include "lib/base/strings.h"

namespace safehouse {

// Where the repository at a directory's root keeps its data.
//
// A session can write every file that says so, and so each pointer is believed only if what it
// names points back.
struct GitLayout {
  std::string common_directory;   // objects, config and hooks; empty if this is no repository
  bool has_pointer_file = false;  // `.git` is a file or a link
  // Where it leads, if that does not point back. Never granted, and guarded if it is writable.
  std::string unconfirmed_directory;
  bool may_be_forged = false;  // it does point back, but a session could have written both ends
};

GitLayout FindGitLayout(const std::string& root);

// Every worktree of the repository, the main one included.
Strings WorktreesOf(const GitLayout& layout);

// The remotes' URLs as the configuration has them.
Strings RemoteUrls(const GitLayout& layout);

// Those in `root`'s .gitmodules. A relative one starts from the first of `remotes`.
Strings SubmoduleUrls(const std::string& root, const Strings& remotes);

}  // namespace safehouse
