#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "lib/base/unique_fd.h"

namespace safehouse {

// Names the directory that a thread's relative path starts from. The thread's folder in /proc stays
// open, since finding it is half of the cost and the same thread usually asks again.
class ThreadDirectories {
 public:
  // `directory` is one of the thread's descriptors, or AT_FDCWD.
  std::optional<std::string> PathOf(pid_t thread, int directory);

 private:
  pid_t thread_ = 0;
  bool of_descriptors_ = false;
  UniqueFd folder_;
};

}  // namespace safehouse
