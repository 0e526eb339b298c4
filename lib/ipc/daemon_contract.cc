#include "lib/ipc/daemon_contract.h"

#include <chrono>
#include <csignal>
#include <thread>

#include "lib/base/file_edits.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/base/random.h"
#include "lib/ipc/locations.h"
#include "lib/ipc/version.h"

namespace safehouse {
namespace {

constexpr size_t kTokenBytes = 32;

// The first of several creators wins.
Result<> CreateToken(const std::string& path) {
  const UniqueFd turn = TRY(LockDirectory(ParentOf(path)));
  if (FileType(path) != 0) return {};
  return WriteFileAtomically(path, RandomHex(kTokenBytes) + "\n");
}

Result<bool> LetsGoWithin(std::string_view state_directory, pid_t pid, std::chrono::seconds time) {
  const auto deadline = std::chrono::steady_clock::now() + time;
  while (TRY(RunningDaemon(state_directory)) == pid) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

}  // namespace

std::string DaemonSocketPath(std::string_view state_directory) {
  return JoinPath(state_directory, "daemon.sock");
}

std::string DaemonLockPath(std::string_view state_directory) {
  return JoinPath(state_directory, "daemon.lock");
}

std::string DaemonLogPath(std::string_view state_directory) {
  return JoinPath(state_directory, "daemon.log");
}

Result<> PrepareStateDirectory(const std::string& state_directory) {
  const std::string elsewhere = "set SAFEHOUSE_STATE_DIR to a directory that only you can write";
  struct stat status {};
  if (stat(state_directory.c_str(), &status) != 0) {
    if (const Result<> made = MakeDirectories(state_directory); !made) {
      return Fail(made.error().cause, elsewhere);
    }
    if (stat(state_directory.c_str(), &status) != 0) {
      return FailWithErrno("cannot use the state directory", state_directory, elsewhere);
    }
  }
  const std::string subject = Cat("the state directory ", state_directory);
  if (!S_ISDIR(status.st_mode)) return Fail(subject + " is not a directory", elsewhere);
  if (status.st_uid != geteuid()) return Fail(subject + " belongs to another user", elsewhere);
  if ((status.st_mode & 077) == 0) return {};
  // With a umask of 002, a directory fresh from mkdir is group-writable, and harmless.
  if ((status.st_mode & 022) != 0 && !TRY(ListDirectory(state_directory)).empty()) {
    return Fail(subject + " can be written by other users",
                Cat("check what is in it, then: chmod 700 ", ShellQuote(state_directory)));
  }
  if (chmod(state_directory.c_str(), 0700) != 0) {
    return FailWithErrno("cannot make private", state_directory, elsewhere);
  }
  return {};
}

Result<std::string> LoadToken(std::string_view state_directory) {
  const std::string path = JoinPath(state_directory, "token");
  std::optional<std::string> text = TRY(ReadFileIfPresent(path));
  if (!text) {
    if (const Result<> created = CreateToken(path); !created) {
      return Fail(created.error().cause, "make the state directory writable, and free some space");
    }
    text = TRY(ReadFile(path));
  }
  const std::string_view token = Trim(WithoutByteOrderMark(*text));
  if (token.size() != 2 * kTokenBytes ||
      token.find_first_not_of("0123456789abcdef") != token.npos) {
    return Fail(Cat(path, " is damaged"), "remove it, then: safehouse daemon restart");
  }
  return std::string(token);
}

Result<std::string> InstalledDaemonBuild() {
  const std::string program = TRY(FindOwnProgram("safehoused"));
  struct stat status {};
  if (stat(program.c_str(), &status) != 0) return FailWithErrno("cannot examine", program);
  return Cat(kVersion, "+", StableDigest(Cat(program, " ", status.st_size, " ", status.st_mtime)));
}

Result<pid_t> RunningDaemon(std::string_view state_directory) {
  const Result<UniqueFd> file = OpenFile(DaemonLockPath(state_directory), O_RDONLY);
  if (!file && file.error().system_code == ENOENT) return 0;
  if (!file) return Failure(file.error());
  struct flock lock {};
  lock.l_type = F_WRLCK;
  if (fcntl(file->get(), F_GETLK, &lock) != 0)
    return FailWithErrno("cannot test the daemon's lock");
  if (lock.l_type == F_UNLCK) return 0;
  if (lock.l_pid <= 0) {
    return Fail(Cat("a daemon on another machine or in another container uses ", state_directory),
                "give this one its own with SAFEHOUSE_STATE_DIR");
  }
  return lock.l_pid;
}

Result<> EndDaemon(std::string_view state_directory, pid_t pid) {
  for (const int signal_number : {SIGTERM, SIGKILL}) {
    if (pid <= 0 || TRY(RunningDaemon(state_directory)) != pid) return {};
    if (kill(pid, signal_number) != 0 && errno != ESRCH) {
      return FailWithErrno("cannot stop the daemon");
    }
    if (TRY(LetsGoWithin(state_directory, pid, std::chrono::seconds(5)))) return {};
  }
  return Fail(Cat("the daemon (pid ", pid, ") does not end"),
              "check that the disk with the state directory responds");
}

}  // namespace safehouse
