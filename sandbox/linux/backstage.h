#pragma once

#include <sys/types.h>

#include <string_view>

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"

namespace safehouse {

// A tmpfs in the session's mount namespace that no path leads to, because /dev is mounted over it.
// It holds a second mount of the gate, from which covers are cloned, and the pins.
//
// The kernel refuses to rename or remove a name that is a mount point anywhere in the namespace.
// A pin is such a mount, made back here, so that the session's own view has no mount boundary at
// that directory and renames across it keep working.
class Backstage {
 public:
  // `directory` is the attached, empty tmpfs, and `gate` an attached mount of the gate.
  static Result<Backstage> Create(UniqueFd directory, int gate, bool gate_is_fuse);
  static Result<Backstage> Open(UniqueFd directory, bool gate_is_fuse);

  int fd() const { return directory_.get(); }

  // Without FUSE: the skeleton, writable.
  int gate() const { return gate_.get(); }

  // Without FUSE, adds `path` to the skeleton. With it, whatever the host has is there already.
  Result<> AddToGate(std::string_view path, mode_t type) const;

  // Mounts the gate's `path` over `target`.
  Result<> Cover(std::string_view path, mode_t type, int target) const;

  // `target` is an O_PATH descriptor of a directory or a link, in this namespace.
  Result<> Pin(int target, mode_t type) const;

 private:
  UniqueFd directory_;
  UniqueFd gate_;
  bool gate_is_fuse_ = false;
};

}  // namespace safehouse
