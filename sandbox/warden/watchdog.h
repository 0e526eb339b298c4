#pragma once

#include <string_view>

#include "lib/base/process.h"
#include "lib/base/result.h"
#include "lib/base/unique_fd.h"
#include "safehouse/v1/launch.pb.h"

// When Safehouse can no longer keep a promise to a session, that session ends, and the terminal and
// the log say why. A warden that is killed or stopped cannot see to that, so its parent does.
namespace safehouse {

// The warden's side of the link.
class Watchdog {
 public:
  // Forks, and returns in the child, which is the warden. The parent renames itself in
  // `program_name`, so that killing wardens by name leaves it.
  static Watchdog Start(char* program_name);

  // `mark` is from SessionProcesses. With `spool`, the watchdog shares the lock on the record.
  Result<> Entrust(const v1::WardenSetup& setup, int spool, int mark) const;

  // While the watchdog holds the seccomp listener, a session without a warden waits at its next
  // write.
  void Hold(int listener) const;

  // Returns if the watchdog has gone.
  void AwaitLoss() const;

  // Starts a desktop program or a broker, which the warden's own limits would break. It is not
  // waited for.
  Result<> StartOutside(const ProcessSpec& spec, const std::vector<int>& descriptors) const;

 private:
  UniqueFd link_;
  UniqueFd commands_;
};

// Writes to the session's terminal, or else to the standard error that it started with.
void TellUser(const v1::WardenSetup& setup, std::string_view text, std::string_view fix,
              std::string_view terminal_codes = {});

// Says why on the session's terminal, and returns the same for the log.
v1::Denial AnnounceEnd(const v1::WardenSetup& setup, const Error& why);

// Short of descriptors, the warden could miss a secret and could not even find the session's
// processes. So it exits, and the watchdog ends the session.
void ExitIfShortOfDescriptors();

}  // namespace safehouse
