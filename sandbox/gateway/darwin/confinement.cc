#include "sandbox/gateway/confinement.h"

#include <sys/types.h>

#include "sandbox/darwin/system_sandbox.h"

// From <sys/ptrace.h>, which not every toolchain for macOS has.
extern "C" int ptrace(int request, pid_t pid, char* address, int data);

namespace safehouse::gateway {

void RefuseDebuggers() {
  constexpr int kDenyAttach = 31;
  ptrace(kDenyAttach, 0, nullptr, 0);
}

// mDNSResponder resolves names, and certificates are read beforehand.
Result<> ConfineGateway() {
  return ApplySeatbeltProfile(R"((version 1)
(deny default)
(deny process-info* nvram* file-link file-clone)
(allow process-info* signal (target self))
(allow sysctl-read system-socket file-read-metadata)
(deny sysctl-read (sysctl-name-regex "procargs"))
(allow file-read* (subpath "/System/Library") (subpath "/usr/lib") (literal "/dev/urandom")
  (literal "/private/etc/hosts") (literal "/private/var/run/resolv.conf"))
(allow network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "*:*")
  (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))
(allow mach-lookup (global-name "com.apple.dnssd.service")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.notification_center"))
(allow ipc-posix-shm-read-data (ipc-posix-name "apple.shm.notification_center"))
)");
}

}  // namespace safehouse::gateway
