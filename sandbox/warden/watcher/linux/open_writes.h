#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <list>
#include <map>
#include <string>

#include "lib/base/unique_fd.h"
#include "sandbox/resolve/own_files.h"

namespace safehouse {

// Tells whether the session alone has written a file. The kernel does not say who writes, so this
// counts. Each of the session's opens is announced beforehand, and inotify reports every open and
// close. A writer that nobody announced is the host, and then nothing is vouched for.
//
// It is for one thread at a time.
class OpenWrites {
 public:
  struct Owner {
    // False if the file is harmless, whoever wrote it.
    std::function<bool(const std::string& path, const FileBytes& file)> matters;
    std::function<void(const FileBytes& file)> vouch;
  };

  explicit OpenWrites(Owner owner) : owner_(std::move(owner)) {}

  // Readable when CatchUp has work; -1 before the first Announce.
  int events() const { return inotify_.get(); }

  // `thread` is about to open `path`, which lies in `folder`, for writing. Unless the file is being
  // written already, `is_known` must confirm that it holds no secret of the host's, and a `mark`
  // that is not empty names a file to keep in being meanwhile.
  void Announce(pid_t thread, const std::string& path, UniqueFd folder, const std::string& mark,
                const std::function<bool()>& is_known);

  // Takes in the events so far, and vouches for the files that are finished.
  void CatchUp();

  bool IsBeingWritten(ino_t inode) const;
  bool HasWriters() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Write {
    std::string path;
    std::string name;
    UniqueFd folder;
    std::string mark{};
    int folder_watch = -1;
    int file_watch = -1;
    ino_t inode = 0;  // 0 until a file that is being created has been seen
    std::map<pid_t, Clock::time_point> announced{};
    int writers = 0;
    Clock::time_point last_look = Clock::now();
    bool is_over = false;
  };

  void WatchFile(Write& write);
  void ReadEvents();
  void Count(Write& write, uint32_t mask);
  void Settle(Write& write);
  void DropFinished();

  Owner owner_;
  UniqueFd inotify_;
  std::list<Write> writes_;
};

}  // namespace safehouse
