#include "daemon/approvals/governed.h"

#include <deque>
#include <set>

#include "daemon/approvals/approvals.h"
#include "daemon/audit/chain.h"
#include "daemon/teams/account.h"
#include "lib/base/clock.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/compiler/project_versions.h"
#include "lib/ipc/canonical.h"
#include "lib/ipc/locations.h"

namespace safehouse {
namespace {

constexpr size_t kMaxHeldVersions = 32;
constexpr size_t kMaxSeenRemotes = 1000;
constexpr size_t kCachedResults = 4;
constexpr size_t kMaxCachedRequestBytes = 65536;

struct Recalled {
  Governance governance;
  bool is_first_use = false;
  std::vector<v1::Notice> warnings;
};

// Those above the workdir and the granted paths count even without a repository in them now,
// since a session could have removed it.
std::set<std::string> DirectoriesInReach(const v1::CompileRequest& request) {
  std::set<std::string> directories;
  const auto add_upwards = [&](std::string_view path) {
    while (path.starts_with('/') && path != "/" && !IsWithin(request.home(), path) &&
           directories.emplace(path).second) {
      path = ParentOf(path);
    }
  };
  add_upwards(request.workdir());
  for (const v1::PathOption& option : request.paths()) {
    if (option.kind() != v1::PathOption::DENY) add_upwards(option.path());
  }
  for (const auto& repository : request.enclosing_repositories()) add_upwards(repository.root());
  return directories;
}

Result<> RecallSeenRemotes(Database& database, const v1::CompileRequest& request,
                           Governance& governance) {
  std::set<std::string> directories;
  if (!governance.teams.empty()) directories = DirectoriesInReach(request);
  if (!request.workdir().empty()) directories.insert(request.workdir());
  for (const std::string& directory : directories) {
    Strings urls = TRY(ReadSeenRemotes(database, directory));
    if (!urls.empty()) governance.seen_remotes[directory] = std::move(urls);
  }
  return {};
}

Result<> PinForProjectAndRepository(Database& database, const v1::CompileRequest& request,
                                    const Strings& remotes) {
  if (!request.git_directory().empty())
    TRY(PinRemotes(database, Cat(request.git_directory(), kRepositoryPins), remotes));
  return PinRemotes(database, request.workdir(), remotes);
}

// Worktrees share their settings, so a new one must not approve what a session added in another.
Result<Strings> RemotesAtFirstUse(Database& database, const v1::CompileRequest& request) {
  Strings remotes = RemotesOf(request);
  const auto keep_only = [&](const std::optional<Strings>& pins) {
    std::erase_if(remotes, [&](const std::string& url) { return pins && !Contains(*pins, url); });
  };
  if (!request.git_directory().empty())
    keep_only(TRY(ReadPinnedRemotes(database, request.git_directory(), kRepositoryPins)));
  // A release pinned them only for each worktree.
  for (const auto& other : request.enclosing_repositories()) {
    if (StorableRemotes(other.remote_urls()) == RemotesOf(request))
      keep_only(TRY(ReadPinnedRemotes(database, other.root())));
  }
  return remotes;
}

// A new worktree is as trusted as its repository, which that repository's own sessions could write.
Result<bool> AreRemotesInDoubt(Database& database, const v1::CompileRequest& request,
                               bool is_first_use) {
  const std::string& repository = request.git_directory();
  if (is_first_use &&
      (repository.empty() || !TRY(ReadPinnedRemotes(database, repository, kRepositoryPins)))) {
    return request.remotes_may_be_planted();
  }
  const auto doubted =
      TRY(ReadPinnedRemotes(database, is_first_use ? repository : request.workdir(), kDoubtedPins));
  return doubted && !doubted->empty();
}

Result<> Doubt(Database& database, const v1::CompileRequest& request, const Strings& remotes) {
  if (!request.git_directory().empty())
    TRY(PinRemotes(database, Cat(request.git_directory(), kDoubtedPins), remotes));
  return PinRemotes(database, Cat(request.workdir(), kDoubtedPins), remotes);
}

// What this launch sees for the first time. Only a team has a use for other repositories' remotes.
Result<RemotesByRoot> UnseenRemotes(const v1::CompileRequest& request,
                                    const Governance& governance) {
  RemotesByRoot unseen;
  if (!request.workdir().empty()) unseen[request.workdir()] = RemotesOf(request);
  if (!governance.teams.empty()) {
    for (const v1::EnclosingRepository& repository : request.enclosing_repositories()) {
      unseen.emplace(repository.root(), StorableRemotes(repository.remote_urls()));
    }
  }
  for (const auto& [root, seen] : governance.seen_remotes) {
    const auto found = unseen.find(root);
    if (found == unseen.end()) continue;
    for (const std::string& url : seen) std::erase(found->second, url);
    if (!found->second.empty() && seen.size() >= kMaxSeenRemotes) {
      return Fail(Cat(root, " has had ", kMaxSeenRemotes, " git remotes"),
                  "run `safehouse policy approve` there");
    }
  }
  std::erase_if(unseen, [](const auto& entry) { return entry.second.empty(); });
  return unseen;
}

Result<Recalled> Recall(Store& store, Teams& teams, const v1::CompileRequest& request) {
  Recalled recalled;
  recalled.governance.user = OwnAccount().name;
  recalled.governance.today = NowMicros() / kMicrosPerDay;
  for (const TeamStanding& team : TRY(teams.InForce())) {
    recalled.governance.teams.push_back(team.set);
    const int64_t days = (NowMicros() - team.stored.synced_micros) / kMicrosPerDay;
    if (team.sync.error.fix == kUpgradeSafehouse) {
      recalled.warnings.push_back(MakeNotice(
          Cat("team ", team.set->Stamp(),
              " stays in force, and its newer set cannot be used: ", team.sync.error.cause),
          kUpgradeSafehouse));
      continue;
    }
    if (days < 2 || team.sync.failures == 0) continue;
    recalled.warnings.push_back(
        MakeNotice(Cat("team ", team.set->Stamp(), " stays in force, but was last synced ", days,
                       " days ago (see: safehouse team status)"),
                   ""));
  }
  const auto read_project = [&](Database& database) -> Result<> {
    TRY(RecallSeenRemotes(database, request, recalled.governance));
    if (request.workdir().empty()) return {};
    recalled.governance.project = TRY(ReadProjectHistory(database, request.workdir()));
    const std::optional<Strings> pins = TRY(ReadPinnedRemotes(database, request.workdir()));
    recalled.is_first_use = !pins;
    recalled.governance.remotes_in_doubt = TRY(AreRemotesInDoubt(database, request, !pins));
    recalled.governance.pinned_remotes = pins ? *pins : TRY(RemotesAtFirstUse(database, request));
    recalled.governance.pinned_submodules =
        TRY(ReadPinnedRemotes(database, request.workdir(), kSubmodulePins)).value_or(Strings());
    return {};
  };
  TRY(store.Query(read_project));
  return recalled;
}

// Setting HOME to another directory must not move a team's locks off the real one.
Result<> LockAccountHome(const v1::CompileRequest& request, const Governance& governance,
                         v1::Policy& policy) {
  if (governance.teams.empty()) return {};
  const std::string& home = OwnAccount().home;
  if (home.empty() || home == request.home()) return {};
  v1::CompileRequest at_home;
  at_home.set_platform(request.platform());
  at_home.set_home(home);
  *at_home.mutable_remote_urls() = request.remote_urls();
  *at_home.mutable_enclosing_repositories() = request.enclosing_repositories();
  Governance of_teams = governance;
  of_teams.project = {};
  const v1::CompileResponse compiled = TRY(CompilePolicy(at_home, of_teams));
  for (const v1::FileRule& rule : compiled.policy().files()) {
    if (rule.locked() && IsWithin(rule.path(), home)) *policy.add_files() = rule;
  }
  return {};
}

// Compiling is a function of the request and the governance alone, and launches in one project
// repeat both. So the latest few results are remembered.
Result<SharedCompilation> CompileOrReuse(const v1::CompileRequest& request,
                                         const Governance& governance) {
  static std::mutex mutex;
  static auto& cache = *new std::deque<std::tuple<std::string, Governance, SharedCompilation>>;
  std::string key = CanonicalBytes(request);
  std::unique_lock lock(mutex);
  for (const auto& [cached_key, cached_governance, response] : cache) {
    if (cached_key == key && cached_governance == governance) return response;
  }
  lock.unlock();
  const auto response =
      std::make_shared<v1::CompileResponse>(TRY(CompilePolicy(request, governance)));
  TRY(LockAccountHome(request, governance, *response->mutable_policy()));
  // A policy given by name may be read from a file, which can change.
  const bool reads_files = std::ranges::any_of(
      request.policies(), [](const v1::PolicyOption& option) { return !option.has_file(); });
  if (reads_files || key.size() > kMaxCachedRequestBytes) return response;
  lock.lock();
  if (cache.size() == kCachedResults) cache.pop_back();
  cache.emplace_front(std::move(key), governance, response);
  return response;
}

// Decides again under the write lock, since another launch may have come first.
Result<> RememberLaunch(Database& database, const v1::CompileRequest& request,
                        const RemotesByRoot& unseen) {
  const std::string& project = request.workdir();
  if (!project.empty() && !TRY(ReadPinnedRemotes(database, project))) {
    const Strings remotes = TRY(RemotesAtFirstUse(database, request));
    if (TRY(AreRemotesInDoubt(database, request, /*is_first_use=*/true)))
      TRY(Doubt(database, request, remotes));
    TRY(PinForProjectAndRepository(database, request, remotes));
  }
  for (const auto& [root, urls] : unseen) TRY(RecordSeenRemotes(database, root, urls));
  if (project.empty()) return {};
  const ProjectHistory history = TRY(ReadProjectHistory(database, project));
  if (!TRY(AddsRestrictions(request.project_policy(), history))) return {};
  return HoldVersion(database, project, request.project_policy().content());
}

Result<> NoteLaunch(Store& store, const v1::CompileRequest& request, Recalled& recalled) {
  const ProjectHistory& history = recalled.governance.project;
  const bool restricts_more =
      request.has_project_policy() && TRY(AddsRestrictions(request.project_policy(), history));
  if (restricts_more && history.held.size() >= kMaxHeldVersions) {
    return Fail(Cat(kProjectPolicyName, " has had ", kMaxHeldVersions, " unapproved versions"),
                "safehouse policy approve");
  }
  const RemotesByRoot unseen = TRY(UnseenRemotes(request, recalled.governance));
  if (!restricts_more && !recalled.is_first_use && unseen.empty()) return {};
  const Result<> stored = store.Write(RememberLaunch, request, unseen);
  if (!stored) {
    recalled.warnings.push_back(MakeNotice(
        Cat("cannot record this project's remotes and restrictions: ", stored.error().cause),
        stored.error().fix));
  }
  return {};
}

}  // namespace

Result<SharedCompilation> CompileGoverned(Store& store, Teams& teams,
                                          const v1::CompileRequest& request) {
  Recalled recalled = TRY(Recall(store, teams, request));
  SharedCompilation compiled = TRY(CompileOrReuse(request, recalled.governance));
  if (request.for_launch()) TRY(NoteLaunch(store, request, recalled));
  if (recalled.warnings.empty()) return compiled;
  const auto warned = std::make_shared<v1::CompileResponse>(*compiled);
  for (v1::Notice& warning : recalled.warnings) *warned->add_warnings() = std::move(warning);
  return warned;
}

Result<v1::ReviewResponse> ReviewGoverned(Store& store, Teams& teams,
                                          const v1::CompileRequest& request) {
  if (request.workdir().empty()) return FailWithCode(EINVAL, "no project was named");
  const Recalled recalled = TRY(Recall(store, teams, request));
  return ReviewProject(request, recalled.governance);
}

Result<v1::ReviewResponse> ApproveGoverned(Store& store, Teams& teams,
                                           const v1::CompileRequest& request) {
  v1::ReviewResponse review = TRY(ReviewGoverned(store, teams, request));
  if (review.up_to_date()) return review;
  const auto approve = [&](Database& database) -> Result<> {
    const std::string& project = request.workdir();
    std::optional<std::string> content;
    if (request.has_project_policy()) content = request.project_policy().content();
    const bool released = TRY(ReleaseHeldVersions(database, project));
    if (released || TRY(ReadProjectHistory(database, project)).approved != content) {
      TRY(StoreApproval(database, project, content));
    }
    const Strings remotes = RemotesOf(request);
    const std::optional<Strings> pins = TRY(ReadPinnedRemotes(database, project));
    TRY(PinForProjectAndRepository(database, request, remotes));
    TRY(PinRemotes(database, Cat(project, kSubmodulePins),
                   StorableRemotes(request.submodule_urls())));
    const bool was_in_doubt = TRY(AreRemotesInDoubt(database, request, /*is_first_use=*/false));
    TRY(Doubt(database, request, {}));
    const bool forgot = TRY(ForgetSeenRemotes(database, project));
    if (!forgot && (!pins || *pins == remotes) && !was_in_doubt) return {};
    return AppendAuditNote(database, {"policy.approve_remotes", project, Join(remotes, " ")});
  };
  TRY(store.Write(approve));
  return review;
}

}  // namespace safehouse
