#include <sys/mount.h>

#include "lib/base/process.h"
#include "tests/e2e/network/internet.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace safehouse::test {

void BecomeTheInternet() {
  const std::string ip = FindProgram("ip", "/usr/sbin:/sbin:/usr/bin:/bin").value();
  ASSERT_EQ(Must(CaptureProcess({{ip, "address", "add", kServerAddress, "dev", "lo"}})).status, 0);
  // On a file system that outlives its mount point, since a deleted file cannot be mounted over.
  const ScratchDirectory scratch;
  ASSERT_EQ(mount("tmpfs", scratch.path().c_str(), "tmpfs", 0, nullptr), 0);
  const std::string settings = scratch / "resolv.conf";
  PutFile(settings, Cat("search corp.test\nnameserver ", kServerAddress, "\n"));
  ASSERT_EQ(mount(settings.c_str(), "/etc/resolv.conf", nullptr, MS_BIND, nullptr), 0);
  umount2(scratch.path().c_str(), MNT_DETACH);
}

}  // namespace safehouse::test
