#include "sandbox/launch/confine.h"

#include <sys/prctl.h>
#include <sys/resource.h>

#include "lib/base/diagnostics.h"
#include "lib/ipc/handover.h"
#include "lib/policy/features.h"
#include "lib/policy/trial.h"
#include "sandbox/launch/granted_places.h"
#include "sandbox/launch/inherited.h"
#include "sandbox/linux/capabilities.h"
#include "sandbox/linux/cgroup.h"
#include "sandbox/linux/kernel_features.h"
#include "sandbox/linux/landlock_rules.h"
#include "sandbox/linux/letter_case.h"
#include "sandbox/linux/mount_calls.h"
#include "sandbox/linux/pid_namespace.h"
#include "sandbox/linux/proxy_parent.h"
#include "sandbox/linux/root_builder.h"
#include "sandbox/linux/seccomp_filter.h"
#include "sandbox/resolve/git_rules.h"
#include "sandbox/resolve/temporary_rules.h"

namespace safehouse {
namespace {

using NamedDescriptors = std::vector<std::pair<std::string, int>>;

// Only the syscall handler keeps a name that is denied, and does not exist yet, from being created.
const v1::FileRule* FindDenyAmongWrites(const v1::Policy& policy) {
  const auto& rules = policy.files();
  for (const v1::FileRule& deny : rules) {
    if (!Denies(deny, v1::ACCESS_WRITE) || IsBuiltIn(deny.origin())) continue;
    const auto holds_it = [&](const v1::FileRule& grant) {
      return Allows(grant, v1::ACCESS_WRITE) && !IsPrivateTreeRule(policy, grant) &&
             MayStartBelow(deny, grant.path()) &&
             (grant.pattern().empty() || Matches(grant, deny.path()));
    };
    if (std::any_of(rules.begin(), rules.end(), holds_it)) return &deny;
  }
  return nullptr;
}

// Without FUSE the syscall handler is the only witness of any refusal, and makes granted files.
Observation ObservationFor(const KernelFeatures& features, const ResolvedPolicy& resolution) {
  const v1::Policy& policy = resolution.policy();
  if (!features.listener) return Observation::kNone;
  if (features.tier != v1::TIER_FULL) return Observation::kReadsAndWrites;
  // A mask would show a trial each read too, but it would change what programs see.
  if (TrialLocksOpenPath(resolution.evaluator(), v1::ACCESS_READ)) return Observation::kOpens;
  if (!HasFeature(policy, Feature::kFastWrites) ||
      TrialLocksOpenPath(resolution.evaluator(), v1::ACCESS_WRITE))
    return Observation::kWrites;
  const v1::FileRule* deny = FindDenyAmongWrites(policy);
  if (deny == nullptr) return Observation::kRareCalls;
  PrintWarning(Cat(NameOf(Feature::kFastWrites), " is off, for the sake of ",
                   DescribeRule(*deny, policy.home())),
               "run without that feature, or without that rule");
  return Observation::kWrites;
}

Result<> Announce(Launch& launch, const KernelFeatures& features, Observation observation,
                  v1::WardenSetup& setup, const std::vector<int>& descriptors) {
  const v1::Policy& policy = launch.resolution.policy();
  Guarantees guarantees = GuaranteesOf(features, policy.network().mode());
  if (observation == Observation::kRareCalls) {
    Withdraw(guarantees, Guarantee::kDenialLog,
             {Cat(NameOf(Feature::kFastWrites), " leaves refused writes out of it"),
              "run without that feature", /*waived=*/true});
  }
  TRY(AccountForLetterCase(launch.resolution, guarantees));
  if (policy.exact() && features.tier != v1::TIER_FULL) {
    return Fail("--exact needs FUSE, which cannot be used here", "see `safehouse doctor`");
  }
  TRY(CheckGuarantees(launch, guarantees));
  setup.set_tier(features.tier);
  setup.set_sees_writes(observation >= Observation::kWrites);
  DescribeSession(launch, guarantees, setup);
  return launch.warden.Send(setup, descriptors);
}

// A running session could put a link in the file's place.
std::string ReadWithoutLinks(const std::string& path) {
  const UniqueFd root(open("/", O_PATH | O_CLOEXEC));
  const UniqueFd file = OpenBeneath(root.get(), path, O_RDONLY | O_NONBLOCK);
  return ReadAll(file.get(), kMebibyte).value_or("");
}

// The last step. From the filter on, an observed call would wait for a warden that has no listener
// yet, so nothing here opens a file.
Result<> Seal(Launch& launch, const LandlockRuleset* ruleset, const SeccompProgram& filter,
              bool observed, NamedDescriptors descriptors) {
  TRY(launch.warden.AwaitRecord());
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || !DropCapabilities()) {
    return FailWithErrno("cannot give up privileges");
  }
  if (ruleset != nullptr && !EnforceLandlock(ruleset->fd())) {
    return FailWithErrno("cannot apply the Landlock rules");
  }
  UniqueFd listener;
  if (observed) {
    listener = TRY(LoadFilterWithListener(filter));
    descriptors.emplace_back(handover::kListener, listener.get());
  } else if (LoadFilter(filter, 0) != 0) {
    return FailWithErrno("cannot load the seccomp filter");
  }
  return HandOver(launch, std::move(descriptors));
}

Result<> ConfineWithMounts(Launch& launch, const KernelFeatures& features, FuseMount fuse,
                           const std::vector<int>& inherited) {
  const ResolvedPolicy& resolution = launch.resolution;
  // The warden reads it while we plan.
  TRY(launch.warden.SendPolicy(resolution.policy()));
  if (features.tier == v1::TIER_BINDS_ONLY) {
    TRY(CreateOwnDirectories(resolution));
    CreateInitialFiles(resolution);
  }
  const MountPlan plan = TRY(PlanMounts(resolution, features.tier));

  v1::WardenSetup setup;
  for (const auto& [path, mount] : plan.table.mounts()) *setup.add_mounts() = mount;
  setup.mutable_rename_guards()->Assign(plan.rename_guards.begin(), plan.rename_guards.end());
  const Observation observation = ObservationFor(features, resolution);
  TRY(Announce(launch, features, observation, setup,
               fuse.device ? std::vector{fuse.device.get()} : std::vector<int>()));
  // With our copy closed, a warden that dies fails our requests instead of leaving them waiting.
  fuse.device.Reset();
  // Now, since the first mount has to wait for the warden anyway.
  const SeccompProgram filter = TRY(BuildSessionFilter({.observation = observation}));
  const std::string excludes = GitExcludes(resolution, ReadWithoutLinks);

  const bool own_processes =
      features.needs_pid_namespace() && !HasFeature(resolution.policy(), Feature::kProcessControl);
  const UniqueFd user_namespace = TRY(OpenFile("/proc/self/ns/user", O_RDONLY));
  const UniqueFd mount_namespace = TRY(OpenFile("/proc/self/ns/mnt", O_RDONLY));
  if (own_processes) {
    TRY(launch.warden.AwaitRecord());
    TRY(ContinueInPidNamespace());
  }
  const BuiltRoot root = TRY(BuildRoot(resolution, plan, std::move(fuse.mount), own_processes));
  TRY(FillInfoDirectory(launch, root.info_directory.get(), std::string(kInfoDirectoryInside),
                        excludes));
  const auto ruleset = TRY(RulesBesideMounts(resolution, plan, features.landlock_abi, inherited));

  NamedDescriptors descriptors{{std::string(handover::kInfoDirectory), root.info_directory.get()},
                               {std::string(handover::kUserNamespace), user_namespace.get()},
                               {std::string(handover::kMountNamespace), mount_namespace.get()},
                               {std::string(handover::kStagingMount), root.staging.fd()}};
  for (const auto& [path, tree] : root.private_trees) descriptors.emplace_back(path, tree.get());
  return Seal(launch, ruleset ? &*ruleset : nullptr, filter, features.listener, descriptors);
}

Result<> ConfineWithLandlockAlone(Launch& launch, const KernelFeatures& features,
                                  const std::vector<int>& inherited) {
  const ResolvedPolicy& resolution = launch.resolution;
  if (!resolution.redirects().empty()) {
    return Fail("--copy needs user namespaces, which are not available", "see `safehouse doctor`");
  }
  v1::WardenSetup setup;
  TRY(MakeSessionDirectories(launch, setup));
  TRY(CreateOwnDirectories(resolution));
  CreateGrantedDirectories(resolution, DirectoryCreation::kAllInUse);
  CreateInitialFiles(resolution);
  const v1::Policy& policy = resolution.policy();
  TRY(launch.warden.SendPolicy(policy));
  const Observation observation = ObservationFor(features, resolution);
  TRY(Announce(launch, features, observation, setup, {}));
  const UniqueFd info = TRY(OpenFile(setup.info_directory(), O_PATH | O_DIRECTORY));
  TRY(FillInfoDirectory(launch, info.get(), setup.info_directory(),
                        GitExcludes(resolution, ReadWithoutLinks)));
  const LandlockRuleset ruleset =
      TRY(RulesWithoutMounts(resolution, features.landlock_abi, inherited));
  const SessionFilterOptions options{
      .observation = observation,
      .refuse_unix_sockets = features.landlock_abi < landlock::kAbiWithSockets &&
                             !HasFeature(policy, Feature::kHostSockets),
      .refuse_internet_sockets = policy.network().mode() > v1::NETWORK_MODE_OPEN,
      .refuse_truncate_by_path = features.landlock_abi < landlock::kAbiWithTruncate,
      .refuse_system_v_ipc = true};
  const SeccompProgram filter = TRY(BuildSessionFilter(options));
  NamedDescriptors descriptors{{std::string(handover::kInfoDirectory), info.get()}};
  UniqueFd relay;
  if (features.listener && features.memory_access() == MemoryAccess::kThroughAncestor) {
    TRY(launch.warden.AwaitRecord());
    relay = TRY(ContinueBehindMemoryRelay());
    descriptors.emplace_back(handover::kMemoryRelay, relay.get());
  }
  return Seal(launch, &ruleset, filter, features.listener, descriptors);
}

}  // namespace

Result<> Confine(Launch& launch) {
  TRY(ContinueBehindInitIfFirst());
  const v1::Limits& limits = launch.resolution.policy().limits();
  launch.cgroup = EnterLimitedCgroup(limits, launch.id);
  const v1::NetworkMode network = launch.resolution.policy().network().mode();
  KernelFeatures features = TRY(ExpectedFeatures());
  const std::vector<int> inherited = TRY(DropInheritedDirectories());
  CreateGrantedDirectories(launch.resolution, DirectoryCreation::kWantedByName);
  FuseMount fuse = TRY(EnterTier(features, network > v1::NETWORK_MODE_OPEN));
  if (network == v1::NETWORK_MODE_ALLOWLIST && !features.has_mounts()) {
    return Fail("an allowlist needs user namespaces, which are not available",
                "see `safehouse doctor`, or use --net off");
  }
  TRY(launch.network.OpenEntrances());
  // In a user namespace this counts the session's processes alone, and no fork bomb outruns it.
  // Nobody would hear of a refused fork, so it leaves room for the warden to find the excess.
  if (rlimit most{}; limits.processes().value() != 0 && launch.cgroup.empty() &&
                     features.has_mounts() && getrlimit(RLIMIT_NPROC, &most) == 0) {
    most.rlim_cur = most.rlim_max =
        std::min<rlim_t>(most.rlim_cur, 2 * limits.processes().value() + 16);
    setrlimit(RLIMIT_NPROC, &most);
  }
  return features.has_mounts() ? ConfineWithMounts(launch, features, std::move(fuse), inherited)
                               : ConfineWithLandlockAlone(launch, features, inherited);
}

bool IsConfined() { return IsUnderSessionFilter(); }

Result<Guarantees> ProbeGuarantees() {
  KernelFeatures features = TRY(ExpectedFeatures());
  const pid_t child = fork();
  if (child == 0) _exit(EnterTier(features, false) ? features.tier : v1::TIER_LANDLOCK_ONLY);
  if (child < 0) return FailWithErrno("cannot probe this machine");
  const int found = WaitForExit(child);
  features.tier =
      found > 0 && v1::Tier_IsValid(found) ? static_cast<v1::Tier>(found) : v1::TIER_LANDLOCK_ONLY;
  // This enters nothing, and fails as a launch would.
  if (!features.has_mounts()) TRY(EnterTier(features, false));
  return GuaranteesOf(features, v1::NETWORK_MODE_OPEN);
}

}  // namespace safehouse
