#include "sandbox/linux/namespaces.h"

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>

#include "lib/base/files.h"
#include "sandbox/linux/mount_calls.h"

namespace safehouse {
namespace {

Result<> WriteOwnProcFile(std::string_view name, std::string_view content) {
  const UniqueFd file = TRY(OpenFile(Cat("/proc/self/", name), O_WRONLY));
  if (!WriteAll(file.get(), content)) return FailWithErrno("cannot write /proc/self/", name);
  return {};
}

Result<> RaiseLoopback() {
  const UniqueFd control(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{};
  std::string_view("lo").copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_flags = IFF_UP;
  if (!control || ioctl(control.get(), SIOCSIFFLAGS, &request) != 0) {
    return FailWithErrno("cannot bring up the session's loopback");
  }
  return {};
}

}  // namespace

Result<bool> EnterUserNamespace(int other_kinds) {
  const uid_t uid = getuid();
  const gid_t gid = getgid();
  if (unshare(CLONE_NEWUSER | other_kinds) != 0) return false;
  TRY(WriteOwnProcFile("setgroups", "deny"));
  TRY(WriteOwnProcFile("uid_map", Cat(uid, " ", uid, " 1")));
  TRY(WriteOwnProcFile("gid_map", Cat(gid, " ", gid, " 1")));
  return true;
}

Result<bool> EnterNamespaces(bool private_network) {
  if (!TRY(EnterUserNamespace(CLONE_NEWNS | CLONE_NEWIPC | (private_network ? CLONE_NEWNET : 0)))) {
    return false;
  }
  // A mount that the host makes later would otherwise arrive writable under a read-only bind.
  if (mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) {
    return FailWithErrno("cannot use the mount namespace", {}, "run `safehouse doctor`");
  }
  if (private_network) TRY(RaiseLoopback());
  return true;
}

Result<FuseMount> MountFuse() {
  // The kernel wants the device opened from within the namespace that mounts it.
  FuseMount fuse{TRY(OpenFile("/dev/fuse", O_RDWR)), {}};
  fuse.mount = TRY(NewFileSystem("fuse", {{"source", "safehouse"},
                                          {"fd", Cat(fuse.device.get())},
                                          {"rootmode", "40000"},
                                          {"user_id", Cat(getuid())},
                                          {"group_id", Cat(getgid())}}));
  return fuse;
}

}  // namespace safehouse
