#include <map>

#include "cli/changes/helper/store.h"
#include "lib/base/files.h"
#include "lib/ipc/copy_folder.h"

namespace safehouse::copy {
namespace {

// Without its warden, a session reaches the copy only through a bind of it, or the overlay. It can
// remove neither, whereas it could close a descriptor or clear a variable, and the number of its
// namespace soon goes to another.
class MountSearch {
 public:
  explicit MountSearch(const std::string& id)
      : bind_(Cat("/", id, "/work/")), overlay_(Cat(" ", kOverlaySourcePrefix, id, " ")) {}

  // Nothing if the thread has ended, or is not ours to look at.
  std::optional<bool> HasCopyMounted(const std::string& thread) {
    const std::optional<std::string> space = ReadLink(thread + "/ns/mnt");
    if (!space) return std::nullopt;
    if (space == own_) return false;
    if (const auto known = verdicts_.find(*space); known != verdicts_.end()) return known->second;
    const Result<std::string> mounts = ReadFile(thread + "/mountinfo", 64 * kMebibyte);
    if (!mounts) return std::nullopt;
    return verdicts_[*space] = mounts->find(bind_) != std::string::npos ||
                               mounts->find(overlay_) != std::string::npos;
  }

 private:
  const std::string bind_;
  const std::string overlay_;
  const std::optional<std::string> own_ = ReadLink("/proc/self/ns/mnt");
  std::map<std::string, bool> verdicts_;
};

std::vector<DirectoryEntry> EntriesOrNone(const std::string& directory) {
  return ListDirectory(directory).value_or(std::vector<DirectoryEntry>());
}

}  // namespace

std::vector<pid_t> FindSurvivors(const Copy& copy) {
  MountSearch search(copy.id);
  std::vector<pid_t> found;
  // A process that forks and exits during a scan can be missed once.
  for (int scan = 0; scan < 2 && found.empty(); ++scan) {
    for (const DirectoryEntry& entry : EntriesOrNone("/proc")) {
      const std::optional<int64_t> pid = ParseInteger(entry.name);
      if (!pid) continue;
      const std::string process = Cat("/proc/", entry.name);
      std::optional<bool> has_it = search.HasCopyMounted(process);
      // Its first thread may have ended before the others.
      if (!has_it && errno == ENOENT) {
        for (const DirectoryEntry& thread : EntriesOrNone(process + "/task")) {
          if (!has_it) has_it = search.HasCopyMounted(Cat(process, "/task/", thread.name));
        }
      }
      if (has_it.value_or(false)) found.push_back(static_cast<pid_t>(*pid));
    }
  }
  return found;
}

}  // namespace safehouse::copy
