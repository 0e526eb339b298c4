#include <libproc.h>

#include <csignal>

#include "lib/base/strings.h"
#include "sandbox/darwin/system_sandbox.h"
#include "sandbox/launch/session_processes.h"

namespace safehouse {

// Seatbelt itself says which processes are under the session's profile.
Result<UniqueFd> SessionProcesses::OpenMark(const v1::WardenSetup& /*setup*/) { return UniqueFd(); }

std::vector<pid_t> SessionProcesses::List() const {
  std::vector<pid_t> pids = ProcessesOfSession(id_);
  // The command counts before its profile is applied too, unless its pid has passed to another.
  proc_bsdinfo command{};
  if (command_ > 0 && !safehouse::Contains(pids, command_) &&
      proc_pidinfo(command_, PROC_PIDTBSDINFO, 0, &command, sizeof command) > 0 &&
      static_cast<int64_t>(command.pbi_start_tvsec * 1'000'000 + command.pbi_start_tvusec) <=
          known_since_micros_) {
    pids.push_back(command_);
  }
  return pids;
}

pid_t SessionProcesses::Signal(int signal_number) const {
  const std::vector<pid_t> pids = List();
  for (const pid_t pid : pids) kill(pid, signal_number);
  return pids.empty() ? 0 : pids.front();
}

}  // namespace safehouse
