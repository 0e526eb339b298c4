#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>

#include "lib/base/files.h"
#include "lib/base/process.h"
#include "tests/support/expect.h"
#include "tests/support/machine.h"
#include "tests/support/scratch.h"

namespace safehouse::test {
namespace {

constexpr uid_t kTestId = 61234;

void Require(bool succeeded, std::string_view action) {
  if (!succeeded) Must(Result<>(FailWithErrno(action)));
}

void BindOver(const std::string& source, const char* target) {
  Require(mount(source.c_str(), target, nullptr, MS_BIND, nullptr) == 0, target);
}

// Replaces what an earlier test in this process bound there.
void ExtendFile(const char* target, const std::string& copy, const std::string& line) {
  umount2(target, MNT_DETACH);
  PutFile(copy, Must(ReadFile(target)) + line);
  BindOver(copy, target);
}

bool EnterNamespaces() {
  if (getuid() != 0 || unshare(CLONE_NEWNS | CLONE_NEWNET) != 0) return false;
  Require(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0, "private mounts");
  const UniqueFd control(socket(AF_INET, SOCK_DGRAM, 0));
  ifreq loopback{};
  std::string_view("lo").copy(loopback.ifr_name, 2);
  loopback.ifr_flags = IFF_UP;
  Require(ioctl(control.get(), SIOCSIFFLAGS, &loopback) == 0, "loopback");
  return true;
}

}  // namespace

bool IsolateMachine() {
  static const bool isolated = EnterNamespaces();
  return isolated;
}

std::string WhyUnavailable(Setting setting) {
  if (IsolateMachine()) return "";
  if (setting == Setting::kRoot) return "run the tests as root to cover a root session";
  const bool has_fuse = access("/dev/fuse", R_OK | W_OK) == 0;
  if (has_fuse == (setting == Setting::kUserWithFuse)) return "";
  return "run the tests as root to cover both a usable and an unusable /dev/fuse";
}

Account PrepareMachine(Setting setting, const std::string& scratch, const std::string& home) {
  if (!IsolateMachine()) return {getuid(), getgid(), GetVariable("USER")};
  // A file system of our own, since the scratch directory's may forbid devices.
  const std::string holder = scratch + "/machine";
  Must(MakeDirectories(holder, 0755));
  Require(mount("tmpfs", holder.c_str(), "tmpfs", 0, "mode=755") == 0, "tmpfs");
  const std::string fuse = holder + "/fuse";
  Require(mknod(fuse.c_str(), S_IFCHR | 0600, makedev(10, 229)) == 0, "mknod");
  if (setting != Setting::kUserWithoutFuse) chmod(fuse.c_str(), 0666);
  umount2("/dev/fuse", MNT_DETACH);
  BindOver(fuse, "/dev/fuse");
  ExtendFile("/etc/passwd", holder + "/passwd",
             Cat("tester:x:", kTestId, ":", kTestId, "::", home, ":/bin/bash\n"));
  ExtendFile("/etc/group", holder + "/group", Cat("tester:x:", kTestId, ":\n"));
  umount2(holder.c_str(), MNT_DETACH);
  rmdir(holder.c_str());
  return setting == Setting::kRoot ? Account{0, 0, "root"} : Account{kTestId, kTestId, "tester"};
}

}  // namespace safehouse::test
