#pragma once

#include <cerrno>

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"

// A FUSE reply carries an errno value and no words.
namespace safehouse {

inline Failure Errno(int code = errno) { return Failure(Error{{}, {}, code}); }

// For what a system call returned.
inline Result<> CheckCall(long result) { return result < 0 ? Errno() : Result<>(); }

inline Result<UniqueFd> CheckOpened(UniqueFd file) {
  if (!file) return Errno();
  return file;
}

}  // namespace safehouse
