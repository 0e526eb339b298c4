#pragma once

#include <cerrno>

#include "lib/base/result.h"

// A FUSE reply carries an errno value and no words.
namespace safehouse {

inline Failure Errno(int code = errno) { return Failure(Error{{}, {}, code}); }

// For what a system call returned.
inline Result<> CheckCall(long result) { return result < 0 ? Errno() : Result<>(); }

}  // namespace safehouse
