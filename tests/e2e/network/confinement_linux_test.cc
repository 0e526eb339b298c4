#include <sys/mount.h>

#include "tests/e2e/network/gateway_alone.h"

namespace safehouse::test {
namespace {

// Nothing in /proc shows Landlock, so the running gateway is made to try a file. Its C library
// reads /etc/hosts at each lookup, and a rule follows the file that was there at the start.
TEST_F(GatewayAlone, ReadsNoFileThatItWasNotGiven) {
  const ScratchDirectory scratch;
  PutFile(scratch / "hosts", Cat(kServerAddress, " unknown.example.test\n"));
  Start();
  EXPECT_THAT(Ask("GET http://api.example.test/"), StartsWith("HTTP/1.1 200"));
  ASSERT_EQ(mount((scratch / "hosts").c_str(), "/etc/hosts", nullptr, MS_BIND, nullptr), 0);
  EXPECT_THAT(Ask("GET http://unknown.example.test/"), HasSubstr("its name does not resolve"));
  Stop();
  Start();
  EXPECT_THAT(Ask("GET http://unknown.example.test/"), StartsWith("HTTP/1.1 200"));
  EXPECT_EQ(umount2("/etc/hosts", MNT_DETACH), 0);
}

}  // namespace
}  // namespace safehouse::test
