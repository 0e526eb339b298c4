#include "sandbox/linux/mount_plan.h"

#include "lib/policy/agent_rules.h"
#include "lib/policy/features.h"
#include "lib/policy/rules_by_folder.h"
#include "sandbox/guard/git_guard.h"
#include "sandbox/resolve/project_secrets.h"
#include "sandbox/resolve/self_rules.h"
#include "sandbox/resolve/temporary_rules.h"
#include "sandbox/resolve/tree_search.h"

namespace safehouse {
namespace {

// A folder on the policy file system with more subfolders than this is served by name throughout.
constexpr size_t kMaxChildBinds = 32;
// So is a folder of the project with more secrets than this. Their masks would slow the launch, and
// every program that reads the mount table.
constexpr size_t kMaxMaskedSecrets = 1000;

enum class Level { kClosed, kRead, kWrite };

Level LevelOf(const v1::Mount& mount) {
  if (mount.kind() == v1::Mount::SYSTEM)
    return mount.path() == "/proc" ? Level::kWrite : Level::kRead;
  if (mount.kind() == v1::Mount::ROOT) return Level::kClosed;
  return mount.kind() == v1::Mount::READ_ONLY ? Level::kRead : Level::kWrite;
}

bool IsStandardDevice(std::string_view path) {
  constexpr std::string_view kNames =
      "null zero full random urandom tty ptmx pts console fd stdin stdout stderr";
  return IsStrictlyWithin(path, "/dev") && Contains(Split(kNames, ' '), PathComponents(path)[1]);
}

class Planner {
 public:
  Planner(const ResolvedPolicy& resolution, v1::Tier tier)
      : resolution_(resolution),
        policy_(resolution.policy()),
        evaluator_(resolution.evaluator()),
        rules_(policy_),
        plan_{tier} {}

  MountPlan Plan() {
    for (const char* path : {"/proc", "/sys", "/dev"}) {
      plan_.table.Add(v1::Mount::SYSTEM, path, S_IFDIR);
    }
    CollectCandidates();
    if (plan_.tier == v1::TIER_FULL) FindCrowdedFolders();
    // Placing a path may add those under it, which sort later.
    for (const std::string& path : candidates_) Place(path);
    for (const std::string& path : protected_) GuardAncestors(path);
    return std::move(plan_);
  }

 private:
  // Most of the catalogue is about tools that this machine does not have.
  bool IsMoot(const v1::FileRule& rule) const {
    if (!IsWithin(rule.path(), policy_.home()) || IsWithin(rule.path(), policy_.workdir()))
      return false;
    return !rule.locked() && IsBuiltIn(rule.origin()) && IsAbsent(rule.path());
  }

  bool IsAbsent(const std::string& path) const {
    if (resolution_.LacksFolder(path)) return true;
    const ResolvedPath& node = resolution_.Followed(path);
    return node.type == 0 && node.links.empty();
  }

  void CollectCandidates() {
    std::vector<const v1::FileRule*> deep_grants;
    for (const v1::FileRule& rule : policy_.files()) {
      const bool allows = rule.effect() == v1::FileRule::ALLOW;
      if ((!allows && rule.effect() != v1::FileRule::DENY) || rule.only_if_secret()) continue;
      if (IsPrivateTreeRule(policy_, rule)) {
        private_trees_.insert(rule.path());
      } else if (resolution_.LacksFolder(rule.path())) {
        // Nothing to mount, but the folders that do exist above a deny must stay in place.
        if (!allows && rule.pattern().empty() && !IsProjectSecretRule(rule) && !IsMoot(rule)) {
          if (!protected_.contains(ParentOf(rule.path())))
            protected_.emplace(ParentOf(rule.path()));
        }
        continue;
      } else if (IsMoot(rule) || (allows && IsAbsent(rule.path()))) {
        continue;
      }
      if (rule.pattern().empty()) {
        for (const std::string& left_out : rule.except()) {
          candidates_.insert(JoinPath(rule.path(), left_out));
        }
      }
      if (allows || rule.pattern().empty() || rule.path() != policy_.workdir()) {
        candidates_.insert(rule.path());
      }
      // A secret that was left out of a copy has nothing to hold in place.
      const bool gone = IsProjectSecretRule(rule) && resolution_.Probe(rule.path()).type == 0;
      if (!allows && rule.pattern().empty() && !gone) protected_.insert(rule.path());
      if (allows && rule.pattern().find("**") != std::string::npos &&
          (plan_.tier != v1::TIER_FULL || Allows(rule, v1::ACCESS_CONNECT))) {
        deep_grants.push_back(&rule);
      }
    }
    const auto on_match = [&](const std::string& path, mode_t /*type*/) {
      candidates_.insert(path);
      return false;
    };
    TreeSearch search(deep_grants, resolution_.redirects(), {nullptr, on_match});
    search.AddRuleRoots();
    search.Run();
    candidates_.insert(resolution_.matches().begin(), resolution_.matches().end());
    candidates_.insert(policy_.git_directories().begin(), policy_.git_directories().end());
    for (const v1::Redirect& redirect : resolution_.redirects())
      candidates_.insert(redirect.path());
    plan_.passages = {policy_.home(), RealPath(".").value_or("/")};
    for (const v1::Link& link : policy_.links()) {
      plan_.links.emplace(link.path(), link.target());
      const ResolvedPath target = resolution_.Resolve(link.path());
      if (target.type == S_IFDIR) plan_.passages.push_back(target.path);
    }
  }

  // The deepest folders that hold too many secrets, so that the rest of the project stays a bind.
  void FindCrowdedFolders() {
    std::map<std::string_view, size_t> secrets;
    for (const v1::FileRule& rule : policy_.files()) {
      if (rule.pattern().empty() && IsProjectSecretRule(rule) && protected_.contains(rule.path())) {
        ++secrets[ParentOf(rule.path())];
      }
    }
    while (!secrets.empty()) {
      const auto [folder, count] = *secrets.rbegin();
      secrets.erase(folder);
      if (count > kMaxMaskedSecrets) {
        candidates_.insert(*crowded_.emplace(folder).first);
      } else if (IsStrictlyWithin(folder, policy_.workdir())) {
        secrets[ParentOf(folder)] += count;
      }
    }
  }

  Level LevelAt(const std::string& path, mode_t type) const {
    // A rule for a folder alone cannot be a bind, which would take in all under it.
    const std::string probe = type == S_IFDIR ? AnyNameIn(path) : path;
    if (!evaluator_.CanRead(path) || !GrantsOnHost(evaluator_, v1::ACCESS_READ, probe))
      return Level::kClosed;
    return GrantsOnHost(evaluator_, v1::ACCESS_WRITE, probe) ? Level::kWrite : Level::kRead;
  }

  void Place(const std::string& path) {
    if (path == "/") {
      if (LevelAt(path, S_IFDIR) != Level::kClosed) AddChildren(path, SIZE_MAX);
      return;
    }
    const v1::Mount& holder = plan_.table.Holding(path);
    if (holder.path() == path || IsStandardDevice(path)) return;
    const ResolvedPath node = resolution_.Resolve(path, LastLink::kKeep);
    const bool by_name = plan_.tier == v1::TIER_FULL && holder.kind() == v1::Mount::ROOT;
    if (!node.links.empty()) return;
    if (private_trees_.contains(path) &&
        (IsBind(holder) ? node.type == S_IFDIR : node.type != S_IFLNK)) {
      plan_.table.Add(v1::Mount::PRIVATE, path, S_IFDIR);
    } else if (node.type == S_IFLNK) {
      PlaceLink(path, holder);
    } else if (node.type == S_IFSOCK) {
      PlaceSocket(path, holder);
    } else if (node.type != 0 && !(by_name && node.type == S_IFREG)) {
      PlaceFileOrFolder(path, node.type, holder);
    }
  }

  void PlaceLink(const std::string& path, const v1::Mount& holder) {
    if (holder.kind() == v1::Mount::WRITABLE && !evaluator_.CanWrite(path)) {
      plan_.rename_guards.insert(path);
      protected_.insert(path);
    } else if (ParentOf(path) == "/" && evaluator_.CanRead(path)) {
      for (const auto& hop : resolution_.Resolve(path).links)
        plan_.links.emplace(hop.path, hop.target);
    }
  }

  // A socket cannot be reached through the root, whatever the warden says.
  void PlaceSocket(const std::string& path, const v1::Mount& holder) {
    const Verdict verdict = evaluator_.Decide(v1::ACCESS_CONNECT, path);
    if (verdict.allowed) {
      plan_.sockets.push_back(path);
      if (!IsBind(holder)) Add(v1::Mount::READ_ONLY, path, S_IFSOCK);
    } else if (IsBind(holder) && verdict.rule != nullptr) {
      Add(v1::Mount::ROOT, path, S_IFSOCK);
    }
  }

  void PlaceFileOrFolder(const std::string& path, mode_t type, const v1::Mount& holder) {
    const Level level = LevelAt(path, type);
    const bool shows_host =
        IsBind(holder) || (holder.kind() == v1::Mount::SYSTEM && holder.path() != "/dev");
    const bool same_as_holder = shows_host && LevelOf(holder) == level && !IsRedirected(path);
    if (type == S_IFDIR && evaluator_.Decide(v1::ACCESS_CONNECT, AnyNameIn(path)).allowed) {
      plan_.sockets.push_back(path);
      AddChildren(path, SIZE_MAX, S_IFSOCK);
    }
    if (level == Level::kClosed) {
      if (NeedsMask(path, holder)) Add(v1::Mount::ROOT, path, type);
    } else if (plan_.tier == v1::TIER_FULL && type == S_IFDIR && NeedsPolicyFs(path, level)) {
      if (holder.kind() != v1::Mount::ROOT) Add(v1::Mount::ROOT, path, type);
      AddFastPaths(path, level);
    } else if (!same_as_holder) {
      if (holder.kind() == v1::Mount::SYSTEM && LevelOf(holder) < level && shows_host) return;
      if (holder.path() == "/dev" &&
          evaluator_.Decide(v1::ACCESS_READ, path).rule->path() == "/dev") {
        return;
      }
      Add(level == Level::kWrite ? v1::Mount::WRITABLE : v1::Mount::READ_ONLY, path, type);
    }
  }

  bool NeedsMask(const std::string& path, const v1::Mount& holder) const {
    // Without FUSE a tool would find no file, and never ask for its view.
    if (holder.kind() == v1::Mount::ROOT) {
      return plan_.tier == v1::TIER_BINDS_ONLY && resolution_.Probe(path).type == S_IFREG &&
             evaluator_.FindViewRule(path) != nullptr;
    }
    if (holder.path() == "/dev") return false;
    // A private tree has none of the host's files to hide.
    if (holder.kind() == v1::Mount::PRIVATE) {
      return ParentOf(path) == holder.path() && !evaluator_.CanWrite(AnyNameIn(path)) &&
             (evaluator_.Decide(v1::ACCESS_READ, path).rule == nullptr ||
              evaluator_.FindViewRule(path) != nullptr);
    }
    return holder.kind() == v1::Mount::WRITABLE || !HostForbids(path);
  }

  bool IsRedirected(const std::string& path) const {
    return std::any_of(resolution_.redirects().begin(), resolution_.redirects().end(),
                       [&](const v1::Redirect& redirect) { return redirect.path() == path; });
  }

  bool IsGuardedGit(const std::string& path) const {
    return Contains(policy_.git_directories(), path) && !HasFeature(policy_, Feature::kGitHooks);
  }

  // True if some verdict under `path` differs in a way that mounts made now would not keep up with.
  bool NeedsPolicyFs(const std::string& path, Level level) const {
    if (IsWithin(path, "/proc") || IsWithin(path, "/sys") || IsWithin(path, "/dev")) return false;
    if (IsGuardedGit(path) || crowded_.contains(path)) return true;
    const bool in_project = IsWithin(path, policy_.workdir());
    if (in_project && policy_.exact()) return true;
    // Repositories are bound for speed, with masks that the warden keeps up.
    const bool wants_speed = in_project || fast_paths_.contains(path) ||
                             Contains(policy_.git_directories(), JoinPath(path, ".git"));
    const bool is_system =
        level == Level::kRead && !IsWithin(path, policy_.home()) && !IsWithin(policy_.home(), path);
    const uint32_t given = level == Level::kWrite ? kGrantWrite : kGrantRead;
    const v1::FileRule* grant = evaluator_.Decide(v1::ACCESS_READ, path).rule;
    const bool is_added = grant != nullptr && !IsBuiltIn(grant->origin()) && !policy_.exact();
    return rules_.AnyStartsBelow(path, [&](const v1::FileRule& rule) {
      // The secrets of an added folder are masked, as the project's are.
      if (is_added && IsProjectSecretRule(rule) && !rule.locked()) return false;
      if (wants_speed && level == Level::kWrite && !rule.locked()) return false;
      if (rule.effect() == v1::FileRule::ALLOW) return level == Level::kRead && NeedsCreating(rule);
      if (!Denies(rule, given & kDenyAll)) return false;
      if (IsAgentDeny(rule) && level == Level::kWrite) return false;
      if (IsOwnDirectoryRule(rule)) return true;
      // One existing folder is better masked: the rest keeps its speed and shared memory maps.
      if (!IsBuiltIn(rule.origin()) && rule.pattern().empty() &&
          resolution_.Probe(rule.path()).type == S_IFDIR) {
        return false;
      }
      return !wants_speed && !(is_system && IsBuiltIn(rule.origin()) && rule.pattern().empty());
    });
  }

  // A writable name in a read-only bind could be neither made nor replaced. A missing directory is
  // the exception: the warden makes and binds it on first use.
  bool NeedsCreating(const v1::FileRule& rule) const {
    return Allows(rule, v1::ACCESS_WRITE) && !rule.is_directory() &&
           (!rule.pattern().empty() || resolution_.Probe(rule.path()).type != S_IFDIR);
  }

  void AddFastPaths(const std::string& path, Level level) {
    if (IsGuardedGit(path) && !policy_.exact()) {
      for (const char* bulk : {"objects", "refs", "logs", "lfs"}) {
        candidates_.insert(*fast_paths_.insert(JoinPath(path, bulk)).first);
      }
    } else if (level == Level::kRead && !rules_.AnyStartsBelow(path, IsProjectSecretRule)) {
      // Not in another worktree, where every folder may hold a secret and none could be bound.
      AddChildren(path, kMaxChildBinds, S_IFDIR);
    }
  }

  void AddChildren(const std::string& path, size_t limit, mode_t only_type = 0) {
    auto entries = ListDirectory(HostPath(resolution_.redirects(), path));
    if (!entries) return;
    std::erase_if(*entries, [&](const DirectoryEntry& entry) {
      return only_type != 0 && entry.type != only_type;
    });
    if (entries->size() > limit) return;
    for (const DirectoryEntry& entry : *entries) candidates_.insert(JoinPath(path, entry.name));
  }

  void Add(v1::Mount::Kind kind, const std::string& path, mode_t type) {
    struct stat status {};
    lstat(HostPath(resolution_.redirects(), path).c_str(), &status);
    if (plan_.table.Holding(path).kind() == v1::Mount::WRITABLE) protected_.insert(path);
    plan_.table.Add(kind, path, type, status.st_ino);
  }

  void GuardAncestors(const std::string& path) {
    for (std::string_view folder = ParentOf(path); folder != "/"; folder = ParentOf(folder)) {
      if (!ancestors_.insert(folder).second) return;
      const v1::Mount& holder = plan_.table.Holding(folder);
      if (holder.kind() != v1::Mount::WRITABLE || holder.path() == folder) continue;
      const ResolvedPath node = resolution_.Resolve(folder, LastLink::kKeep);
      if (node.type == S_IFDIR && node.links.empty()) plan_.rename_guards.emplace(folder);
    }
  }

  const ResolvedPolicy& resolution_;
  const v1::Policy& policy_;
  const Evaluator& evaluator_;
  const RulesByFolder rules_;
  std::set<std::string> candidates_;  // where the verdict may differ from the parent's
  std::set<std::string, std::less<>> protected_;
  std::set<std::string_view> ancestors_;  // of those, as far as they have been guarded
  std::set<std::string> private_trees_;
  std::set<std::string> fast_paths_;
  std::set<std::string> crowded_;
  MountPlan plan_;
};

}  // namespace

Result<MountPlan> PlanMounts(const ResolvedPolicy& resolution, v1::Tier tier) {
  for (const v1::FileRule& rule : resolution.policy().files()) {
    if (rule.effect() != v1::FileRule::DENY || IsBuiltIn(rule.origin())) continue;
    const std::string_view parent = ParentOf(rule.path());
    const bool is_process = parent == "/proc" && ParseInteger(BaseName(rule.path()));
    if (is_process || IsStandardDevice(rule.path()) || Matches(rule, "/dev") ||
        Matches(rule, "/proc") || (Matches(rule, "/sys") && Denies(rule, v1::ACCESS_READ))) {
      return Fail(Cat(DescribeRule(rule, resolution.policy().home()), " cannot be enforced"),
                  "remove it: every session has /proc, /sys and the plain devices");
    }
  }
  return Planner(resolution, tier).Plan();
}

Result<> CreateOwnDirectories(const ResolvedPolicy& resolution) {
  for (const v1::FileRule& rule : resolution.policy().files()) {
    if (!IsOwnDirectoryRule(rule) || resolution.Resolve(rule.path()).type != 0) continue;
    std::string existing(ParentOf(rule.path()));
    while (resolution.Resolve(existing).type == 0) existing = std::string(ParentOf(existing));
    if (!GrantsOnHost(resolution.evaluator(), v1::ACCESS_WRITE, existing)) continue;
    TRY(MakeDirectories(rule.path()));
    resolution.ForgetProbes();
  }
  return {};
}

}  // namespace safehouse
