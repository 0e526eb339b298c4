#include "sandbox/gateway/confinement.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <memory>

#include "lib/base/strings.h"
#include "sandbox/linux/capabilities.h"
#include "sandbox/linux/landlock.h"

namespace safehouse::gateway {
namespace {

constexpr std::string_view kPlainCalls =
    "read readv pread64 write writev lseek close pipe2 splice "
    "fstat newfstatat statx readlink readlinkat getdents64 "
    "accept accept4 bind connect listen shutdown getpeername getsockname getsockopt setsockopt "
    "recvfrom recvmsg sendto sendmsg sendmmsg "
    "poll ppoll epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2 timerfd_create "
    "timerfd_settime clock_gettime clock_nanosleep gettimeofday "
    "brk mmap mprotect mremap munmap madvise futex rseq set_robust_list sched_getaffinity "
    "sched_yield rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall "
    "getpid gettid getuid geteuid getgid getegid getrandom uname exit exit_group";

// What the C library reads to resolve a name. Certificates are read beforehand.
constexpr std::string_view kReadable =
    "/etc/resolv.conf /etc/hosts /etc/nsswitch.conf /etc/host.conf /etc/gai.conf /etc/ld.so.cache "
    "/lib /lib64 /usr/lib /usr/lib64 /nix/store "
    // A rule follows the file, not its name, and a change of network replaces resolv.conf. So the
    // folders in which that happens are open too.
    "/run/systemd/resolve /run/resolvconf /run/netconfig /run/connman";
// It also happens in these, where root has secrets.
constexpr std::string_view kReadableUnlessRoot = "/etc /run/NetworkManager";

}  // namespace

void RefuseDebuggers() { prctl(PR_SET_DUMPABLE, 0); }

Result<> RestrictSystemCalls() {
  // ENOSYS makes the C library fall back from newer calls, such as clone3.
  const std::shared_ptr<void> filter(seccomp_init(SCMP_ACT_ERRNO(ENOSYS)), seccomp_release);
  // A rule that cannot be added leaves its call refused.
  const auto allow = [&](int call, std::initializer_list<scmp_arg_cmp> conditions) {
    seccomp_rule_add_array(filter.get(), SCMP_ACT_ALLOW, call,
                           static_cast<unsigned>(conditions.size()), conditions.begin());
  };
  const auto is = [](unsigned argument, int value, uint32_t mask = ~0U) {
    return scmp_arg_cmp{argument, SCMP_CMP_MASKED_EQ, mask, static_cast<uint32_t>(value)};
  };
  for (const std::string& name : SplitList(kPlainCalls, ' ')) {
    allow(seccomp_syscall_resolve_name(name.c_str()), {});
  }
  for (const int family : {AF_INET, AF_INET6}) {
    for (const int type : {SOCK_STREAM, SOCK_DGRAM}) {
      allow(SCMP_SYS(socket), {is(0, family), is(1, type, 0xF)});
    }
  }
  allow(SCMP_SYS(socket), {is(0, AF_NETLINK), is(2, NETLINK_SOCK_DIAG)});
  allow(SCMP_SYS(openat), {is(2, O_RDONLY, O_ACCMODE | O_CREAT | O_TRUNC)});
  allow(SCMP_SYS(clone), {is(0, CLONE_THREAD, CLONE_THREAD)});
  allow(SCMP_SYS(tgkill), {is(0, getpid())});
  for (const int request : {FIONBIO, FIONREAD, SIOCGIFINDEX}) {
    allow(SCMP_SYS(ioctl), {is(1, request)});
  }
  // Not F_SETOWN, which sends signals.
  for (const int command : {F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_SETPIPE_SZ}) {
    allow(SCMP_SYS(fcntl), {is(1, command)});
  }
  if (!DropCapabilities()) return FailWithErrno("cannot drop the gateway's capabilities");
  seccomp_attr_set(filter.get(), SCMP_FLTATR_API_SYSRAWRC, 1);
  const int error = -seccomp_load(filter.get());
  if (error != 0)
    return FailWithCode(error, "cannot confine the gateway", "run `safehouse doctor`");
  return {};
}

Result<> ConfineGateway() {
  if (const int abi = LandlockAbi(); abi > 0) {
    const auto ruleset = TRY(LandlockRuleset::Create(landlock::FileRights(abi), /*scopes=*/0));
    for (const std::string& path :
         SplitList(Cat(kReadable, " ", geteuid() == 0 ? "" : kReadableUnlessRoot), ' ')) {
      TRY(ruleset.AllowIfPresent(path, landlock::kReadFile));
    }
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || !EnforceLandlock(ruleset.fd())) {
      return FailWithErrno("cannot confine the gateway", {}, "run `safehouse doctor`");
    }
  }
  return RestrictSystemCalls();
}

}  // namespace safehouse::gateway
