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
  if (outcome != kWorks && outcome != kWorksWithoutProc) features.tier = v1::TIER_LANDLOCK_ONLY;
  features.withheld_by_apparmor =
      apparmor && (outcome == kPowerless || (outcome == kRefused && !filtered));
}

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
  return has_mounts() && own_proc && landlock_abi < landlock::kAbiWithScopes;
}

MemoryAccess KernelFeatures::memory_access() const {
  const int64_t scope =
      std::max(least_ptrace_scope, Sysctl("kernel/yama/ptrace_scope").value_or(0));
  // Up to scope 2, Yama makes an exception for the owner of a process's user namespace.
  if (scope == 0 || (has_mounts() && scope <= 2)) return MemoryAccess::kDirect;
  return scope == 1 ? MemoryAccess::kThroughAncestor : MemoryAccess::kNone;
}

Result<KernelFeatures> ExpectedFeatures() {
  KernelFeatures features{LandlockAbi()};
  for (const std::string& item : SplitList(GetVariable("SAFEHOUSE_WITHOUT"), ',')) {
    const auto abi = item.starts_with("landlock-") ? ParseInteger(item.substr(9)) : std::nullopt;
    if (abi && *abi >= 1) {
      features.landlock_abi = static_cast<int>(std::min<int64_t>(features.landlock_abi, *abi - 1));
    } else if (item == "namespaces") {
      features.tier = v1::TIER_LANDLOCK_ONLY;
    } else if (item == "fuse") {
      features.tier = std::min(features.tier, v1::TIER_BINDS_ONLY);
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
  if (features.has_mounts()) TryDoubtfulNamespaces(features, filtered);
  return features;
}

Result<FuseMount> EnterTier(KernelFeatures& features, bool private_network) {
  if (features.has_mounts() && !TRY(EnterNamespaces(private_network))) {
    features.tier = v1::TIER_LANDLOCK_ONLY;
  }
  if (!features.has_mounts() && features.landlock_abi == 0) {
    return Fail(
        "this kernel offers neither user namespaces nor Landlock, so nothing can be confined",
        "use Linux 5.19 or later with Landlock enabled, or allow user namespaces");
  }
  if (features.tier != v1::TIER_FULL) return FuseMount();
  Result<FuseMount> fuse = MountFuse();
  if (fuse) return fuse;
  features.tier = v1::TIER_BINDS_ONLY;
  return FuseMount();
}

Guarantees GuaranteesOf(const KernelFeatures& features, v1::NetworkMode network) {
  using enum Guarantee;
  Guarantees all = AllGuarantees();
  const auto lose = [&](std::initializer_list<Guarantee> lost, const Gap& gap) {
    for (const Guarantee guarantee : lost) Withdraw(all, guarantee, gap);
  };
  if (features.tier == v1::TIER_LANDLOCK_ONLY) {
    lose({kFileMetadata, kNestedDenies, kByNameRules, kLiveGrants, kNetworkAllowlist},
         NamespaceGap(features));
  } else if (features.tier == v1::TIER_BINDS_ONLY) {
    lose({kByNameRules, kLiveGrants}, FuseGap());
  }
  if (!features.listener) {
    lose({kDenialLog}, {"WSL or an enclosing sandbox has taken the seccomp listener",
                        "run outside that sandbox; on WSL, use networkingMode=nat"});
  } else if (features.memory_access() == MemoryAccess::kNone) {
    lose({kDenialLog},
         {"Yama forbids reading a process's memory", "set kernel.yama.ptrace_scope to 1"});
  }
  if (features.landlock_abi < landlock::kAbiWithScopes) {
    const Gap no_scopes = KernelGap(landlock::kAbiWithScopes, "6.12 or later");
    if (!features.needs_pid_namespace()) lose({kProcesses}, no_scopes);
    if (features.has_mounts() && network <= v1::NETWORK_MODE_OPEN)
      lose({kAbstractSockets}, no_scopes);
  }
  if (features.landlock_abi < landlock::kAbiWithSockets && features.has_mounts()) {
    lose({kNestedSockets}, KernelGap(landlock::kAbiWithSockets, "with Landlock ABI 9"));
  }
  return all;
}

}  // namespace safehouse
