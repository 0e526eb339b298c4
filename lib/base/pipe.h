#pragma once

#include <fcntl.h>

#include <array>

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"

namespace safehouse {

struct Pipe {
  UniqueFd read_end;
  UniqueFd write_end;
};

// Close-on-exec.
inline Result<Pipe> MakePipe() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return FailWithErrno("cannot create a pipe");
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  return Pipe{UniqueFd(ends[0]), UniqueFd(ends[1])};
}

}  // namespace safehouse
