#include "sandbox/linux/landlock_rules.h"

#include <set>

#include "lib/policy/agent_rules.h"
#include "lib/policy/features.h"
#include "lib/policy/rules_by_folder.h"
#include "sandbox/linux/root_builder.h"
#include "sandbox/resolve/secret_files.h"
#include "sandbox/resolve/self_rules.h"
#include "sandbox/resolve/temporary_rules.h"

namespace safehouse {
namespace {

using namespace landlock;

uint64_t ScopesFor(const v1::Policy& policy, int abi) {
  if (abi < kAbiWithScopes) return 0;
  return (HasFeature(policy, Feature::kProcessControl) ? 0 : kScopeSignals) |
         (HasFeature(policy, Feature::kHostSockets) ? 0 : kScopeAbstractSockets);
}

uint64_t SocketRights(const v1::Policy& policy, int abi) {
  return abi >= kAbiWithSockets && !HasFeature(policy, Feature::kHostSockets) ? kResolveUnix : 0;
}

// /dev/stdout reopens the file behind a descriptor. That gets what the descriptor has, no more.
Result<> AllowReopening(const LandlockRuleset& ruleset, const std::vector<int>& inherited) {
  for (const int fd : inherited) {
    const int flags = fcntl(fd, F_GETFL);
    if ((flags & O_PATH) != 0) continue;
    const int mode = flags & O_ACCMODE;
    TRY(ruleset.Allow(
        fd, (mode == O_WRONLY ? 0 : kReadFile) | (mode == O_RDONLY ? 0 : kWriteFile | kTruncate)));
  }
  return {};
}

bool IsHostFile(int fd) {
  struct stat status {};
  return fstat(fd, &status) != 0 || S_ISREG(status.st_mode) || S_ISBLK(status.st_mode) ||
         (fcntl(fd, F_GETFL) & O_PATH) != 0;
}

Result<> AllowCommands(const LandlockRuleset& ruleset, const v1::Policy& policy) {
  for (const std::string& program : policy.commands().programs()) {
    TRY(ruleset.AllowIfPresent(program, kExecute));
  }
  return {};
}

class TreeGranter {
 public:
  TreeGranter(const ResolvedPolicy& resolution, const LandlockRuleset& ruleset, int abi)
      : resolution_(resolution), policy_(resolution.policy()), ruleset_(ruleset), abi_(abi) {}

  Result<> Grant(const std::string& path) {
    const ResolvedPath node = resolution_.Resolve(path, LastLink::kKeep);
    if (node.type == 0 || node.type == S_IFLNK || !node.links.empty()) return {};
    const Evaluator& evaluator = resolution_.evaluator();
    if (evaluator.Decide(v1::ACCESS_CONNECT, path).allowed) {
      TRY(ruleset_.AllowIfPresent(path, kResolveUnix));
    }
    const std::string probe = node.type == S_IFDIR ? AnyNameIn(path) : path;
    // The host's devices include other terminals; those that are wanted have rules of their own.
    if (path == "/dev" || !evaluator.CanRead(probe)) return {};
    const bool writable = evaluator.CanWrite(probe) && path != "/proc";
    const uint64_t rights =
        (writable ? FileRights(abi_) : kRead | kExecute) & ~(policy_.has_commands() ? kExecute : 0);
    if (node.type != S_IFDIR || !TRY(MustSplit(path, writable))) {
      return ruleset_.AllowIfPresent(path, rights);
    }
    for (const DirectoryEntry& entry :
         ListDirectory(path).value_or(std::vector<DirectoryEntry>())) {
      TRY(Grant(JoinPath(path, entry.name)));
    }
    // Listing is inherited, so this is only for trees that hide nothing but a file or two.
    if (IsWithin(policy_.home(), path)) return {};
    return ruleset_.AllowIfPresent(path, kReadDirectory);
  }

 private:
  Result<bool> MustSplit(const std::string& path, bool writable) {
    const uint32_t given = writable ? v1::ACCESS_READ | v1::ACCESS_WRITE : v1::ACCESS_READ;
    const bool is_repository = IsWithin(path, policy_.workdir()) ||
                               Contains(policy_.git_directories(), path) ||
                               Contains(policy_.git_directories(), JoinPath(path, ".git"));
    if (IsStrictlyWithin(policy_.home(), path) &&
        !resolution_.evaluator().CanRead(policy_.home())) {
      return true;
    }
    const v1::FileRule* grant = resolution_.evaluator().Decide(v1::ACCESS_READ, path).rule;
    const bool is_added = grant != nullptr && !IsBuiltIn(grant->origin());
    Result<bool> split = false;
    rules_.AnyStartsBelow(path, [&](const v1::FileRule& rule) {
      if (!Denies(rule, given) || rule.only_if_secret()) return false;
      if (IsAgentDeny(rule) && writable) return false;
      // The warden refuses the secrets of an added folder, as it does the project's.
      if (is_added && IsProjectSecretRule(rule) && !IsWithin(rule.path(), policy_.workdir())) {
        return false;
      }
      const bool is_default = IsBuiltIn(rule.origin()) && !IsOwnDirectoryRule(rule);
      if (writable && is_repository) {
        if (is_default) return false;
        split =
            Fail(Cat(DescribeRule(rule, policy_.home()),
                     " lies inside a granted tree, and without user namespaces cannot be enforced"),
                 "see `safehouse doctor`, or move that path out of the tree");
        return true;
      }
      split = !is_default || !rule.pattern().empty() || writable ||
              (resolution_.Probe(rule.path()).type != 0 && !HostForbids(rule.path()));
      return *split;
    });
    return split;
  }

  const ResolvedPolicy& resolution_;
  const v1::Policy& policy_;
  const RulesByFolder rules_{policy_};
  const LandlockRuleset& ruleset_;
  const int abi_;
};

}  // namespace

Result<std::optional<LandlockRuleset>> RulesBesideMounts(const ResolvedPolicy& resolution,
                                                         const MountPlan& plan, int abi,
                                                         const std::vector<int>& inherited) {
  const v1::Policy& policy = resolution.policy();
  // The first ABI refuses every rename between directories, whatever the rules.
  if (abi < kAbiWithRefer) {
    if (!policy.has_commands()) return std::optional<LandlockRuleset>();
    return Fail("[commands] allow needs Landlock ABI 2, which this kernel lacks",
                "use Linux 5.19 or later, or remove that table");
  }
  // A right that is handled costs every open a walk to the root, so only what is needed is. One
  // must be, for Landlock to refuse changes to the mounts.
  uint64_t inside = kMakeBlockDevice | kRefer;
  if (std::any_of(inherited.begin(), inherited.end(), IsHostFile)) {
    inside |= FileRights(abi) & (kReadFile | kWriteFile | kTruncate);
  }
  LandlockRuleset ruleset = TRY(LandlockRuleset::Create(
      inside | SocketRights(policy, abi) | (policy.has_commands() ? kExecute : 0),
      ScopesFor(policy, abi)));
  TRY(ruleset.AllowIfPresent("/", inside));
  TRY(AllowReopening(ruleset, inherited));
  TRY(AllowCommands(ruleset, policy));
  TRY(ruleset.AllowIfPresent(std::string(kInfoDirectoryInside), kResolveUnix));
  for (const std::string& socket : plan.sockets) TRY(ruleset.AllowIfPresent(socket, kResolveUnix));
  return std::optional(std::move(ruleset));
}

Result<LandlockRuleset> RulesWithoutMounts(const ResolvedPolicy& resolution, int abi,
                                           const std::vector<int>& inherited) {
  const v1::Policy& policy = resolution.policy();
  LandlockRuleset ruleset = TRY(
      LandlockRuleset::Create(FileRights(abi) | SocketRights(policy, abi), ScopesFor(policy, abi)));
  std::set<std::string> roots = resolution.matches();
  for (const v1::FileRule& rule : policy.files()) {
    if (rule.effect() == v1::FileRule::ALLOW && rule.pattern().empty()) roots.insert(rule.path());
  }
  TreeGranter granter(resolution, ruleset, abi);
  for (const std::string& root : roots) TRY(granter.Grant(root));
  TRY(AllowReopening(ruleset, inherited));
  TRY(AllowCommands(ruleset, policy));
  return ruleset;
}

}  // namespace safehouse
