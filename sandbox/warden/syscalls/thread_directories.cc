#include "sandbox/warden/syscalls/thread_directories.h"

#include "lib/base/files.h"

namespace safehouse {

std::optional<std::string> ThreadDirectories::PathOf(pid_t thread, int directory) {
  const bool is_descriptor = directory != AT_FDCWD;
  const std::string name = is_descriptor ? Cat(directory) : "cwd";
  const std::string_view within = is_descriptor ? "/fd/" : "/";
  if (std::pair(thread_, of_descriptors_) != std::pair(thread, is_descriptor)) {
    // Threads that take turns would only pay for opening it.
    thread_ = thread;
    of_descriptors_ = is_descriptor;
    folder_.Reset();
    return ReadLink(Cat("/proc/", thread, within, name));
  }
  // The open folder is that of one thread, and is empty once its number has passed to another.
  if (auto path = folder_ ? ReadLink(name, folder_.get()) : std::nullopt) return path;
  folder_.Reset(open(Cat("/proc/", thread, within).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  return folder_ ? ReadLink(name, folder_.get()) : std::nullopt;
}

}  // namespace safehouse
