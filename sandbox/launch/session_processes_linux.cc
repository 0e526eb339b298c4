#include <linux/nsfs.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <csignal>

#include "lib/base/files.h"
#include "sandbox/launch/session_processes.h"
#include "sandbox/linux/processes.h"

namespace safehouse {
namespace {

// True if `pid` is in the user namespace open as `wanted`, or in one nested inside it.
bool IsInUserNamespace(pid_t pid, int wanted) {
  struct stat target {};
  if (fstat(wanted, &target) != 0) return false;
  UniqueFd space(open(Cat("/proc/", pid, "/ns/user").c_str(), O_RDONLY | O_CLOEXEC));
  for (struct stat status{}; space && fstat(space.get(), &status) == 0;
       space.Reset(ioctl(space.get(), NS_GET_PARENT))) {
    if (status.st_ino == target.st_ino && status.st_dev == target.st_dev) return true;
  }
  return false;
}

// The newest first, so that children come before the parent that marks them.
std::vector<pid_t> AllProcesses() {
  std::vector<pid_t> pids;
  for (const DirectoryEntry& entry :
       ListDirectory("/proc").value_or(std::vector<DirectoryEntry>())) {
    if (const int64_t pid = ParseInteger(entry.name).value_or(0); pid > 0) {
      pids.push_back(static_cast<pid_t>(pid));
    }
  }
  std::reverse(pids.begin(), pids.end());
  return pids;
}

}  // namespace

// The session's user namespace, or without one the command's folder in /proc.
Result<UniqueFd> SessionProcesses::OpenMark(const v1::WardenSetup& setup) {
  const std::string command = Cat("/proc/", setup.session().pid());
  if (setup.tier() == v1::TIER_LANDLOCK_ONLY) return OpenFile(command, O_PATH | O_DIRECTORY);
  UniqueFd space = TRY(OpenFile(command + "/ns/user", O_RDONLY));
  if (IsInUserNamespace(getpid(), space.get())) return Fail("the session has no user namespace");
  return space;
}

bool SessionProcesses::Contains(pid_t pid) const {
  if (tier_ > v1::TIER_LANDLOCK_ONLY) return IsInUserNamespace(pid, mark());
  // Nothing else marks a process for good. Take the command, what carries the session's variable,
  // and their descendants. A session cannot shed NoNewPrivs, and the user's shell does not have it.
  for (; pid > 1 && StatusNumber(pid, "NoNewPrivs") == 1; pid = StatusNumber(pid, "PPid")) {
    const std::string environment = ReadProcFile(pid, "environ");
    if (safehouse::Contains(Split(environment, '\0'), Cat("SAFEHOUSE_SESSION=", id_))) return true;
    if (pid == command_) break;
  }
  return pid == command_ && FileType("stat", mark()) != 0;
}

std::vector<pid_t> SessionProcesses::List() const {
  std::vector<pid_t> pids = AllProcesses();
  std::erase_if(pids, [&](pid_t pid) { return !Contains(pid); });
  return pids;
}

pid_t SessionProcesses::Signal(int signal_number) const {
  pid_t found = 0;
  // Each as soon as it is found, before it can fork again.
  for (const pid_t pid : AllProcesses()) {
    if (!Contains(pid)) continue;
    if (IsAlive(pid)) found = pid;
    kill(pid, signal_number);
  }
  return found;
}

}  // namespace safehouse
