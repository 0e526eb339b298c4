#include "lib/base/file_edits.h"

#include <sys/file.h>

#include "lib/base/diagnostics.h"

namespace safehouse {

Result<UniqueFd> LockDirectory(std::string_view directory) {
  constexpr int kPauseMillis = 5;
  constexpr int64_t kSilentMillis = 2000;
  TRY(MakeDirectories(std::string(directory)));
  UniqueFd lock = TRY(OpenFile(std::string(directory), O_RDONLY | O_DIRECTORY));
  for (int64_t waited = 0; flock(lock.get(), LOCK_EX | LOCK_NB) != 0; waited += kPauseMillis) {
    if (errno != EWOULDBLOCK) return FailWithErrno("cannot lock", directory);
    if (waited == kSilentMillis)
      PrintWarning(Cat("waiting for another program to unlock ", directory));
    usleep(kPauseMillis * 1000);
  }
  return lock;
}

Result<> CreateNewFile(const std::string& path, std::string_view bytes, mode_t mode) {
  const UniqueFd file = TRY(OpenFile(path, O_WRONLY | O_CREAT | O_EXCL, mode));
  TRY(WriteAll(file.get(), bytes));
  if (fsync(file.get()) != 0) return FailWithErrno("cannot write", path);
  return {};
}

}  // namespace safehouse
