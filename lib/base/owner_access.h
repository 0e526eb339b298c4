#pragma once

#include <sys/stat.h>

namespace safehouse {

// Under a umask such as 277, a program cannot use the folders and files that it has just made.
// The first call takes the owner's bits out of the umask, for this process and all that it starts.
// Every call returns the umask as it was given.
inline mode_t KeepOwnerAccess() {
  static const mode_t given = [] {
    const mode_t mask = umask(077);
    umask(mask & 077);
    return mask;
  }();
  return given;
}

}  // namespace safehouse
