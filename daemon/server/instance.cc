#include "daemon/server/instance.h"

#include "lib/base/files.h"
#include "lib/base/unix_socket.h"
#include "lib/ipc/daemon_contract.h"

namespace safehouse {
namespace {

ino_t InodeAt(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

}  // namespace

Result<DaemonInstance> DaemonInstance::Claim(const std::string& state_directory, bool take_over) {
  const pid_t displaced = take_over ? TRY(RunningDaemon(state_directory)) : 0;
  TRY(EndDaemon(state_directory, displaced));
  const std::string path = DaemonLockPath(state_directory);
  DaemonInstance instance;
  instance.state_directory_ = state_directory;
  instance.lock_ = TRY(OpenFile(path, O_RDWR | O_CREAT));
  struct flock lock {};
  lock.l_type = F_WRLCK;
  if (fcntl(instance.lock_.get(), F_SETLK, &lock) != 0) {
    if (errno != EAGAIN && errno != EACCES) {
      return FailWithErrno("cannot lock", path, "set SAFEHOUSE_STATE_DIR to a local directory");
    }
    return Fail(Cat("a daemon is already running (pid ", TRY(RunningDaemon(state_directory)), ")"),
                "safehouse daemon stop");
  }
  instance.lock_inode_ = InodeAt(path);
  return instance;
}

Result<UniqueFd> DaemonInstance::Listen() {
  const std::string path = DaemonSocketPath(state_directory_);
  if (unlink(path.c_str()) != 0 && errno != ENOENT) {
    return FailWithErrno("cannot replace", path, "remove it");
  }
  UniqueFd listener = TRY(ListenUnix(path));
  socket_inode_ = InodeAt(path);
  return listener;
}

void DaemonInstance::RemoveSocket() const {
  const std::string path = DaemonSocketPath(state_directory_);
  if (socket_inode_ != 0 && InodeAt(path) == socket_inode_) unlink(path.c_str());
}

bool DaemonInstance::IsReachable() const {
  const ino_t socket = InodeAt(DaemonSocketPath(state_directory_));
  return InodeAt(DaemonLockPath(state_directory_)) == lock_inode_ && socket != 0 &&
         (socket_inode_ == 0 || socket == socket_inode_);
}

}  // namespace safehouse
