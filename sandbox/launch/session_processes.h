#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "lib/base/clock.h"
#include "lib/base/result.h"
#include "lib/base/unique_fd.h"
#include "safehouse/v1/launch.pb.h"

namespace safehouse {

// Who did something.
struct Actor {
  pid_t pid = 0;
  std::string name;
};

// Finds the processes of one session, wherever they have gone in the process tree.
class SessionProcesses {
 public:
  // What tells the session's processes from others, if the platform needs a descriptor for that.
  // The client must still be waiting, so that its pid is its own.
  static Result<UniqueFd> OpenMark(const v1::WardenSetup& setup);

  SessionProcesses(const v1::WardenSetup& setup, UniqueFd mark)
      : id_(setup.session().id()),
        command_(setup.session().pid()),
        tier_(setup.tier()),
        mark_(std::move(mark)) {}
  // For a session whose warden has gone. On Linux it misses an orphan without the session's
  // variable.
  explicit SessionProcesses(std::string id) : id_(std::move(id)) {}

  int mark() const { return mark_.get(); }

  bool Contains(pid_t pid) const;

  // The newest first, on Linux.
  std::vector<pid_t> List() const;

  // Sends the signal, which may be 0, to each. Returns one of them, or 0 if there is none.
  pid_t Signal(int signal_number) const;

  // Returns false if some process is still there after ten seconds.
  bool KillAll() const;

 private:
  std::string id_;
  pid_t command_ = 0;
  v1::Tier tier_ = v1::TIER_UNSPECIFIED;
  UniqueFd mark_;
  int64_t known_since_micros_ = NowMicros();
};

}  // namespace safehouse
