#include "sandbox/linux/kernel_features.h"

#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "lib/base/container.h"
#include "sandbox/linux/apparmor.h"
#include "sandbox/linux/landlock.h"
#include "sandbox/linux/mount_calls.h"
#include "sandbox/linux/namespaces.h"
#include "sandbox/linux/seccomp_filter.h"

namespace safehouse {
namespace {

std::optional<int64_t> Sysctl(std::string_view name) {
  return ParseInteger(Trim(ReadFile(Cat("/proc/sys/", name)).value_or("")));
}

enum Outcome { kWorks, kRefused, kPowerless, kWorksWithoutProc };

// For steps that cannot be undone once they have half worked.
int InChild(Outcome (*attempt)()) {
  const pid_t child = fork();
  if (child == 0) _exit(attempt());
  return child > 0 ? WaitForExit(child) : kRefused;
}

Outcome TryListener() {
  const SeccompProgram allow_all{BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const bool works =
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && LoadFilterWithListener(allow_all);
  return works ? kWorks : kRefused;
}

Outcome TryNamespaces() {
  const Result<bool> entered = EnterNamespaces(false);
  if (entered && !*entered) return kRefused;
  return entered && NewFileSystem("tmpfs", {}) ? kWorks : kPowerless;
}

Outcome TryNamespacesAndProc() {
  if (const Outcome outcome = TryNamespaces(); outcome != kWorks) return outcome;
  const auto mount_proc = [] { return NewFileSystem("proc", {}) ? kWorks : kRefused; };
  return unshare(CLONE_NEWPID) == 0 && InChild(mount_proc) == kWorks ? kWorks : kWorksWithoutProc;
}

// Container runtimes and systemd make this read-only whenever they mask anything in /proc.
bool IsProcMasked() {
  struct statx status {};
  return statx(AT_FDCWD, "/proc/sys", 0, 0, &status) != 0 ||
         (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

// Under another's filter, under AppArmor or in a container, they may be there in name only.
void TryDoubtfulNamespaces(KernelFeatures& features, bool filtered) {
  const bool apparmor = AppArmorMayWithholdNamespaces();
  const bool doubtful_proc = features.needs_pid_namespace() && IsProcMasked();
  if (!filtered && !apparmor && !doubtful_proc) return;
  const int outcome = InChild(doubtful_proc ? TryNamespacesAndProc : TryNamespaces);
  features.own_proc = outcome == kWorks;
  features.namespaces = outcome == kWorks || outcome == kWorksWithoutProc;
  features.withheld_by_apparmor =
      apparmor && (outcome == kPowerless || (outcome == kRefused && !filtered));
}

struct Gap {
  std::string what;
  std::string fix;
};

Gap NamespaceGap(const KernelFeatures& features) {
  if (Sysctl("user/max_user_namespaces") == 0) {
    return {"user namespaces are switched off", "sudo sysctl user.max_user_namespaces=15000"};
  }
  if (Sysctl("kernel/unprivileged_userns_clone") == 0) {
    return {"user namespaces are switched off", "sudo sysctl kernel.unprivileged_userns_clone=1"};
  }
  if (features.withheld_by_apparmor) {
    return {"AppArmor withholds user namespaces",
            IsInContainer() ? "start the container with --security-opt apparmor=unconfined"
                            : CommandToAddAppArmorProfile()};
  }
  return {"user namespaces are not available",
          "run outside the container or sandbox that refuses them"};
}

Gap FuseGap() {
  if (FileType("/dev/fuse") != 0) return {"/dev/fuse cannot be opened", "sudo chmod 666 /dev/fuse"};
  return {"there is no /dev/fuse", "sudo modprobe fuse, or give the container --device /dev/fuse"};
}

Gap KernelGap(int abi, std::string_view version) {
  return {Cat("this kernel's Landlock is older than ABI ", abi), Cat("use Linux ", version)};
}

}  // namespace

bool KernelFeatures::needs_pid_namespace() const {
  return namespaces && own_proc && landlock_abi < landlock::kAbiWithScopes;
}

MemoryAccess KernelFeatures::memory_access() const {
  const int64_t scope =
      std::max(least_ptrace_scope, Sysctl("kernel/yama/ptrace_scope").value_or(0));
  // Up to scope 2, Yama makes an exception for the owner of a process's user namespace.
  if (scope == 0 || (namespaces && scope <= 2)) return MemoryAccess::kDirect;
  return scope == 1 ? MemoryAccess::kThroughAncestor : MemoryAccess::kNone;
}

Result<KernelFeatures> ExpectedFeatures() {
  KernelFeatures features{LandlockAbi(), true, true, true};
  for (const std::string& item : SplitList(GetVariable("SAFEHOUSE_WITHOUT"), ',')) {
    const auto abi = item.starts_with("landlock-") ? ParseInteger(item.substr(9)) : std::nullopt;
    if (abi && *abi >= 1) {
      features.landlock_abi = static_cast<int>(std::min<int64_t>(features.landlock_abi, *abi - 1));
    } else if (item == "namespaces") {
      features.namespaces = false;
    } else if (item == "fuse") {
      features.fuse = false;
    } else if (item == "listener") {
      features.listener = false;
    } else if (item == "tracing") {
      features.least_ptrace_scope = 1;
    } else {
      return Fail(Cat("SAFEHOUSE_WITHOUT: unknown item `", item, "`"),
                  "choose from fuse, namespaces, listener, tracing and landlock-N");
    }
  }
  const bool filtered = prctl(PR_GET_SECCOMP) != 0;
  if (features.listener && filtered) features.listener = InChild(TryListener) == kWorks;
  if (features.namespaces) TryDoubtfulNamespaces(features, filtered);
  return features;
}

std::vector<GuaranteeStatus> GuaranteesOf(const KernelFeatures& features, v1::NetworkMode network) {
  const bool scoped = features.landlock_abi >= landlock::kAbiWithScopes;
  const bool judges_sockets = features.landlock_abi >= landlock::kAbiWithSockets;
  const bool spaces = features.namespaces;
  const Gap no_namespaces = spaces ? Gap() : NamespaceGap(features);
  const Gap no_fuse = spaces && !features.fuse ? FuseGap() : no_namespaces;
  const Gap no_scopes = KernelGap(landlock::kAbiWithScopes, "6.12 or later");
  const Gap no_listener{"WSL or an enclosing sandbox has taken the seccomp listener",
                        "run outside that sandbox; on WSL, use networkingMode=nat"};
  const Gap no_memory{"Yama forbids reading a process's memory",
                      "set kernel.yama.ptrace_scope to 1"};

  std::vector<GuaranteeStatus> all;
  const auto add = [&](const char* name, bool holds, const Gap& gap) {
    all.push_back({name, holds, holds ? "" : gap.what, holds ? "" : gap.fix});
  };
  add("files", true, {});
  add("file-metadata", spaces, no_namespaces);
  add("nested-denies", spaces, no_namespaces);
  add("by-name-rules", features.fuse, no_fuse);
  add("live-grants", features.fuse, no_fuse);
  add("denial-log", features.listener && features.memory_access() != MemoryAccess::kNone,
      features.listener ? no_memory : no_listener);
  add("processes", scoped || features.needs_pid_namespace(), no_scopes);
  add("host-sockets", true, {});
  add("nested-sockets", judges_sockets || !spaces,
      KernelGap(landlock::kAbiWithSockets, "with Landlock ABI 9"));
  add("abstract-sockets", scoped || !spaces || network > v1::NETWORK_MODE_OPEN, no_scopes);
  add("network-off", true, {});
  add("network-allowlist", spaces, no_namespaces);
  return all;
}

}  // namespace safehouse
