#include "client/confine/linux/kernel_features.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "client/confine/linux/namespaces.h"
#include "common/quoting.h"
#include "sandbox/linux/landlock.h"
#include "sandbox/linux/seccomp_filter.h"

namespace safehouse {
namespace {

constexpr const char* kAppArmorSwitch = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

bool IsSwitchedOn(const char* sysctl) {
  const Result<std::string> value = ReadFile(sysctl);
  return value && Trim(*value) != "0";
}

// For steps that cannot be undone once they have half worked.
bool WorksInChild(bool (*attempt)()) {
  const pid_t child = fork();
  if (child == 0) _exit(attempt() ? 0 : 1);
  return child > 0 && WaitForExit(child) == 0;
}

bool TryListener() {
  const SeccompProgram allow_all{BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && LoadFilterWithListener(allow_all);
}

bool TryNamespaces() { return EnterNamespaces(false).value_or(false); }

struct Gap {
  std::string what;
  std::string fix;
};

Gap NamespaceGap() {
  if (IsSwitchedOn(kAppArmorSwitch)) {
    return {"AppArmor withholds user namespaces",
            Cat("sudo apparmor_parser -r ", ShellQuote(JoinPath(InstallPrefix().value_or("/usr"),
                                                                "share/safehouse/apparmor")))};
  }
  return {"user namespaces are not available",
          "run outside a container, or allow them: sudo sysctl user.max_user_namespaces=15000"};
}

Gap KernelGap(int abi, std::string_view version) {
  return {Cat("this kernel's Landlock is older than ABI ", abi), Cat("use Linux ", version)};
}

}  // namespace

bool KernelFeatures::needs_pid_namespace() const {
  return namespaces && landlock_abi < landlock::kAbiWithScopes;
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
    } else {
      return Fail(Cat("SAFEHOUSE_WITHOUT: unknown item `", item, "`"),
                  "choose from fuse, namespaces, listener and landlock-N");
    }
  }
  // Under another's filter, or Ubuntu's AppArmor rule, either may be there in name only.
  const bool filtered = prctl(PR_GET_SECCOMP) != 0;
  if (features.listener && filtered) features.listener = WorksInChild(TryListener);
  if (features.namespaces && (filtered || IsSwitchedOn(kAppArmorSwitch))) {
    features.namespaces = WorksInChild(TryNamespaces);
  }
  return features;
}

std::vector<GuaranteeStatus> GuaranteesOf(const KernelFeatures& features, v1::NetworkMode network) {
  const bool scoped = features.landlock_abi >= landlock::kAbiWithScopes;
  const bool judges_sockets = features.landlock_abi >= landlock::kAbiWithSockets;
  const bool spaces = features.namespaces;
  const Gap no_namespaces = spaces ? Gap() : NamespaceGap();
  const Gap no_fuse =
      spaces ? Gap{"/dev/fuse cannot be opened", "sudo chmod 666 /dev/fuse"} : no_namespaces;
  const Gap no_scopes = KernelGap(landlock::kAbiWithScopes, "6.12 or later");
  const Gap no_listener{"an enclosing sandbox has taken the seccomp listener", "run outside it"};
  // Yama lets only an ancestor, or the owner of a process's namespace, read its memory.
  const bool blind = !spaces && IsSwitchedOn("/proc/sys/kernel/yama/ptrace_scope");

  std::vector<GuaranteeStatus> all;
  const auto add = [&](const char* name, bool holds, const Gap& gap) {
    all.push_back({name, holds, holds ? "" : gap.what, holds ? "" : gap.fix});
  };
  add("files", true, {});
  add("file-metadata", spaces, no_namespaces);
  add("nested-denies", spaces, no_namespaces);
  add("by-name-rules", features.fuse, no_fuse);
  add("live-grants", features.fuse, no_fuse);
  add("denial-log", features.listener && !blind, blind ? no_namespaces : no_listener);
  add("processes", scoped || spaces, no_scopes);
  add("host-sockets", true, {});
  add("nested-sockets", judges_sockets || !spaces,
      KernelGap(landlock::kAbiWithSockets, "with Landlock ABI 9"));
  add("abstract-sockets", scoped || !spaces || network > v1::NETWORK_MODE_OPEN, no_scopes);
  add("network-off", true, {});
  add("network-allowlist", spaces, no_namespaces);
  return all;
}

}  // namespace safehouse
