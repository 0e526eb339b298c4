#include "sandbox/warden/watcher/linux/open_writes.h"

#include <sys/inotify.h>

#include <array>
#include <csignal>
#include <thread>

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/tree/system.h"

namespace safehouse {
namespace {

constexpr uint32_t kUses = IN_OPEN | IN_CLOSE_WRITE;
constexpr uint32_t kReplacements = IN_MOVED_FROM | IN_MOVED_TO | IN_DELETE;
constexpr size_t kMaxOpenWrites = 256;
// An open that has not happened by then has failed.
constexpr std::chrono::seconds kPatience{2};
// The kernel reports a close a moment before it stops counting that writer.
constexpr int kLeaseAttempts = 200;

ino_t InodeIn(int folder, const std::string& name) {
  struct stat status {};
  return fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 ? status.st_ino : 0;
}

// A read lease holds new writers back until `file` is closed. Where there are no leases, the count
// of closes is all that is known.
bool KeepWritersOut(int file, int attempts) {
  while (IsOpenForWriting(file, /*keeps_writers_out=*/true)) {
    if (--attempts == 0) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

}  // namespace

void OpenWrites::Announce(pid_t thread, const std::string& path, UniqueFd folder,
                          const std::string& mark, const std::function<bool()>& is_known) {
  if (!inotify_) inotify_.Reset(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  CatchUp();
  const std::string name(BaseName(path));
  if (faccessat(folder.get(), name.c_str(), W_OK, 0) != 0 && errno != ENOENT) return;
  if (writes_.size() >= kMaxOpenWrites) return;
  const int watch = inotify_add_watch(inotify_.get(), Cat("/proc/self/fd/", folder.get()).c_str(),
                                      kUses | kReplacements | IN_EXCL_UNLINK);
  if (watch < 0) return;
  auto write = std::ranges::find_if(writes_, [&](const Write& other) {
    return other.folder_watch == watch && other.name == name;
  });
  if (write == writes_.end()) {
    write = writes_.insert(write, {path, name, std::move(folder)});
    write->folder_watch = watch;
    WatchFile(*write);
    // Only now, so that whatever the host does afterwards is seen.
    write->is_over = !is_known();
    ReadEvents();
    if (write->is_over) return DropFinished();
    write->mark = mark;
    if (!mark.empty()) (void)OpenFile(mark, O_WRONLY | O_CREAT);
  }
  // A call that was held is judged, and so announced, again.
  write->announced[thread] = Clock::now();
}

// The kernel merges an event with the one before it if they are alike. The events of this second
// watch come in between, and have no other use.
void OpenWrites::WatchFile(Write& write) {
  write.inode = InodeIn(write.folder.get(), write.name);
  if (write.inode == 0) return;
  const std::string file = Cat("/proc/self/fd/", write.folder.get(), "/", write.name);
  write.file_watch = inotify_add_watch(inotify_.get(), file.c_str(), kUses | IN_DONT_FOLLOW);
}

void OpenWrites::ReadEvents() {
  alignas(inotify_event) std::array<char, 8192> buffer;
  // As many batches as fill the kernel's queue, so that a busy session cannot keep this going.
  for (int batch = 0; batch < 1024; ++batch) {
    const ssize_t size = read(inotify_.get(), buffer.data(), buffer.size());
    for (size_t at = 0; static_cast<ssize_t>(at) < size;) {
      const auto* event = reinterpret_cast<const inotify_event*>(&buffer[at]);
      const char* name = event->len == 0 ? "" : &buffer[at + sizeof *event];
      for (Write& write : writes_) {
        write.is_over |= (event->mask & IN_Q_OVERFLOW) != 0;
        if (write.folder_watch == event->wd && write.name == name) Count(write, event->mask);
      }
      at += sizeof *event + event->len;
    }
    if (size < std::ssize(buffer) / 2) return;
  }
}

void OpenWrites::Count(Write& write, uint32_t mask) {
  write.last_look = Clock::now();
  if ((mask & IN_OPEN) == 0) {
    write.is_over |= (mask & IN_CLOSE_WRITE) == 0 || --write.writers < 0;
  } else if (!write.announced.empty()) {
    // A reader may be taken for the writer that follows it, which leaves the count right.
    const auto first = write.announced.extract(write.announced.begin());
    if (write.last_look - first.mapped() < kPatience) ++write.writers;
    if (write.inode == 0) WatchFile(write);
  }
}

void OpenWrites::Settle(Write& write) {
  const UniqueFd file(openat(write.folder.get(), write.name.c_str(),
                             O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  write.last_look = Clock::now();
  if (write.writers > 0) {
    // It is still open, unless a reader was counted for an open that failed.
    if (file && fcntl(file.get(), F_SETSIG, SIGURG) == 0 &&
        fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0) {
      return;
    }
  }
  std::optional<FileBytes> bytes = ReadFileBytes(file.get());
  if (bytes && owner_.matters(write.path, *bytes) && KeepWritersOut(file.get(), kLeaseAttempts) &&
      lseek(file.get(), 0, SEEK_SET) == 0) {
    bytes = ReadFileBytes(file.get());
    ReadEvents();
    // Through a second name it could have been written unseen.
    if (bytes && bytes->inode == write.inode && bytes->links == 1 && !write.is_over) {
      owner_.vouch(*bytes);
    }
  }
  write.is_over = true;
}

void OpenWrites::CatchUp() {
  if (!inotify_) return;
  ReadEvents();
  const Clock::time_point long_ago = Clock::now() - kPatience;
  for (Write& write : writes_) {
    std::erase_if(write.announced, [&](const auto& entry) { return entry.second < long_ago; });
    if (!write.is_over && write.announced.empty() &&
        (write.writers == 0 || write.last_look < long_ago)) {
      Settle(write);
    }
  }
  DropFinished();
}

void OpenWrites::DropFinished() {
  for (auto write = writes_.begin(); write != writes_.end();) {
    if (!write->is_over) {
      ++write;
      continue;
    }
    if (!write->mark.empty()) unlink(write->mark.c_str());
    const std::array watches{write->folder_watch, write->file_watch};
    write = writes_.erase(write);
    for (const int watch : watches) {
      const auto needs_it = [&](const Write& other) { return other.folder_watch == watch; };
      if (watch >= 0 && std::ranges::none_of(writes_, needs_it)) {
        inotify_rm_watch(inotify_.get(), watch);
      }
    }
  }
}

bool OpenWrites::IsBeingWritten(ino_t inode) const {
  return std::ranges::any_of(writes_, [&](const Write& write) {
    return inode == (write.inode != 0 ? write.inode : InodeIn(write.folder.get(), write.name));
  });
}

bool OpenWrites::HasWriters() const {
  return std::ranges::any_of(writes_, [](const Write& write) { return write.writers > 0; });
}

}  // namespace safehouse
