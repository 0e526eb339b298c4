#pragma once

#include <sys/stat.h>

#include <cstdint>

namespace safehouse {

// When the file last changed in any way. No program can set this back.
inline int64_t ChangeTimeMicros(const struct stat& status) {
#ifdef __APPLE__
  const timespec& time = status.st_ctimespec;
#else
  const timespec& time = status.st_ctim;
#endif
  return int64_t{time.tv_sec} * 1'000'000 + time.tv_nsec / 1'000;
}

}  // namespace safehouse
