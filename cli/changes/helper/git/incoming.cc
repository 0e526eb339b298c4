#include "cli/changes/helper/git/incoming.h"

#include <set>

#include "cli/changes/helper/git/update.h"
#include "lib/base/paths.h"

namespace safehouse::copy {
namespace {

constexpr size_t kMostCommitsListed = 20;

Strings DescribeCommits(git_repository* repository, const std::string& tip, const Refs& known) {
  const auto walk = MakeGit(git_revwalk_new, git_revwalk_free, "list commits", repository);
  const auto start = ParseObjectId(tip);
  if (!walk || !start || git_revwalk_push(walk->get(), &*start) != 0) return {};
  for (const auto& [name, value] : known) {
    const auto id = ParseObjectId(value);
    if (id && !name.starts_with("refs/tags/")) git_revwalk_hide(walk->get(), &*id);
  }
  Strings lines;
  for (git_oid id{}; git_revwalk_next(&id, walk->get()) == 0;) {
    if (lines.size() == kMostCommitsListed) {
      lines.emplace_back("and earlier ones");
      break;
    }
    const auto commit = MakeGit(git_commit_lookup, git_commit_free, "read", repository, &id);
    const char* subject = commit ? git_commit_summary(commit->get()) : nullptr;
    lines.push_back(Cat(HexOf(id).substr(0, 9), " ",
                        std::string_view(subject != nullptr ? subject : "").substr(0, 200)));
  }
  return lines;
}

std::set<std::string> BranchesOfOtherWorktrees(const v1::CopyRepository& repository) {
  const std::string worktrees = JoinPath(repository.common_directory(), "worktrees");
  Strings directories{repository.common_directory()};
  for (const auto& entry : ListDirectory(worktrees).value_or(std::vector<DirectoryEntry>())) {
    directories.push_back(JoinPath(worktrees, entry.name));
  }
  std::set<std::string> branches;
  for (const std::string& directory : directories) {
    if (directory == repository.git_directory()) continue;
    const std::string head(Trim(ReadFile(JoinPath(directory, "HEAD")).value_or("")));
    branches.insert(CurrentBranch({{"HEAD", head}}));
  }
  branches.erase("");
  return branches;
}

// Git cannot hold both a/b and a/b/c.
bool CollidesWithAnother(const Refs& refs, const std::string& name) {
  const auto below = refs.lower_bound(name + "/");
  if (below != refs.end() && below->first.starts_with(name + "/")) return true;
  for (std::string above = DirectoryPart(name); !above.empty(); above = DirectoryPart(above)) {
    if (refs.contains(above)) return true;
  }
  return false;
}

// Gives each moved ref a destination, given the refs that the user has now.
class RefPlanner {
 public:
  // `checkout_obstacle`, if not empty, is why the commit that is checked out has to stay.
  RefPlanner(std::string copy_id, const v1::CopyRepository& repository, git_repository* combined,
             const Refs& ours, std::string checkout_obstacle)
      : copy_id_(std::move(copy_id)),
        combined_(combined),
        start_(LoadRefs(repository.refs())),
        ours_(ours),
        result_(ours),
        elsewhere_(BranchesOfOtherWorktrees(repository)),
        checkout_obstacle_(std::move(checkout_obstacle)) {}

  const Refs& result() const { return result_; }

  void PlaceBranchOrTag(RefChange& change) {
    change.remark = ObstacleTo(change.name, change);
    if (!change.remark.empty()) {
      const size_t kind = change.name.find('/', std::string_view("refs/").size()) + 1;
      PlaceBeside(change.name.substr(0, kind), change.name.substr(kind), change);
      return;
    }
    const std::string before = TextAt(ours_, change.name);
    if (before != change.value && Descends(combined_, change.value, before) == false) {
      change.remark = Cat("drops commits that it had at ", before.substr(0, 9));
    }
    Place(change.name, change);
  }

  // After the branches, since HEAD may name one of them.
  void PlaceHead(RefChange& change, const Refs& theirs) {
    const std::string branch = CurrentBranch(theirs);
    const bool is_there = TextAt(ours_, "HEAD") == change.value;
    if (is_there) {
      change.remark.clear();
    } else if (TextAt(ours_, "HEAD") != TextAt(start_, "HEAD") ||
               HeadCommit(ours_) != HeadCommit(start_)) {
      change.remark = "your checkout has moved since";
    } else if (!branch.empty() && TextAt(result_, branch) != HeadCommit(theirs)) {
      change.remark = "your branch of that name differs";
    } else if (elsewhere_.contains(branch)) {
      change.remark = "another worktree has that branch checked out";
    } else {
      change.remark = checkout_obstacle_;
    }
    if (change.remark.empty()) {
      Place("HEAD", change);
    } else if (branch.empty()) {
      PlaceBeside(kBranches, "detached", change);
    }
  }

 private:
  std::string ObstacleTo(const std::string& name, const RefChange& change) const {
    const std::string current = TextAt(ours_, name);
    if (current == change.value) return "";
    if (CollidesWithAnother(result_, name)) return "its name clashes with another ref";
    if (elsewhere_.contains(name)) return "another worktree has it checked out";
    if (name == CurrentBranch(ours_) && !checkout_obstacle_.empty()) return checkout_obstacle_;
    if (current.empty()) return "";
    if (name.starts_with("refs/tags/")) return "you have a tag of that name";
    if (current == TextAt(start_, change.name)) return "";
    return Descends(combined_, change.value, current) == true ? "" : "yours has moved since";
  }

  void PlaceBeside(std::string_view kind, std::string_view name, RefChange& change) {
    const std::string beside = Cat(kind, "safehouse-", copy_id_, "/", name);
    if (ObstacleTo(beside, change).empty()) Place(beside, change);
  }

  void Place(const std::string& name, RefChange& change) {
    change.destination = name;
    result_[name] = change.value;
  }

  std::string copy_id_;
  git_repository* combined_;
  Refs start_;
  Refs ours_;
  Refs result_;
  std::set<std::string> elsewhere_;
  std::string checkout_obstacle_;
};

Result<> PlaceRefs(const std::string& copy_id,
                   const std::function<bool(const std::string&)>& may_write,
                   IncomingObjects& objects, IncomingHistory& history) {
  const v1::CopyRepository& repository = history.repository;
  git_repository* combined = objects.combined();
  const Refs ours = TRY(ReadOwnRefs(combined));
  std::vector<RefChange*> sound;
  for (RefChange& change : history.changes) {
    if (change.name == kStashRef) continue;
    const bool is_symbolic = change.value.starts_with(kSymbolicPrefix);
    const Result<> wanted =
        is_symbolic ? Result<>()
                    : objects.Want(change.value, !change.name.starts_with("refs/tags/"));
    if (wanted) sound.push_back(&change);
    if (!wanted) change.remark = wanted.error().cause;
    if (wanted && !is_symbolic) change.commits = DescribeCommits(combined, change.value, ours);
  }
  const auto place_all = [&](const std::string& checkout_obstacle) {
    RefPlanner planner(copy_id, repository, combined, ours, checkout_obstacle);
    for (RefChange* change : sound) {
      change->destination.clear();
      if (change->name == "HEAD") {
        planner.PlaceHead(*change, history.theirs);
      } else {
        planner.PlaceBranchOrTag(*change);
      }
    }
    return planner.result();
  };
  Refs result = place_all("");
  const Result<> followed = PlanIndexChanges(
      combined, HeadCommit(ours), HeadCommit(result),
      [&](const std::string& path) { return may_write(ChildPath(repository.worktree(), path)); },
      history.update);
  if (!followed) {
    history.update.clear_index();
    result = place_all(followed.error().cause);
  }
  // Backwards, so that HEAD comes last.
  for (auto ref = result.rbegin(); ref != result.rend(); ++ref) {
    if (TextAt(ours, ref->first) == ref->second) continue;
    v1::CopyRefUpdate* update = history.update.add_refs();
    update->set_name(ref->first);
    update->set_before(TextAt(ours, ref->first));
    update->set_after(ref->second);
  }
  history.update.set_branch_after(CurrentBranch(result));
  PlanTracking(combined, repository, history.theirs, result, history.tracking, history.update);
  return RequireWritesStayInside(history.update);
}

}  // namespace

IncomingHistory FindMovedRefs(const v1::CopyInfo& info, const v1::CopyRepository& repository) {
  IncomingHistory history{.repository = repository};
  const Result<Refs> theirs = ReadCopiedRefs(info, repository);
  if (!theirs) {
    if (!IsAbsence(theirs.error())) {
      history.changes.push_back({.name = "refs", .remark = theirs.error().cause});
    }
    return history;
  }
  history.theirs = *theirs;
  history.tracking = FindTrackingChanges(info, repository);
  const Refs start = LoadRefs(repository.refs());
  // Backwards, so that HEAD comes last.
  for (auto ref = theirs->rbegin(); ref != theirs->rend(); ++ref) {
    if (TextAt(start, ref->first) == ref->second) continue;
    history.changes.push_back({.name = ref->first, .value = ref->second});
    if (ref->first == kStashRef) history.changes.back().remark = "a stash stays in the copy";
  }
  return history;
}

void PlanHistory(const std::string& copy_id, const v1::CopyInfo& info,
                 const std::function<bool(const std::string&)>& may_write,
                 IncomingHistory& history) {
  if (history.theirs.empty() || (history.changes.empty() && history.tracking.IsEmpty())) return;
  history.update.set_git_directory(history.repository.git_directory());
  history.update.set_common_directory(history.repository.common_directory());
  Result<IncomingObjects> objects = IncomingObjects::Open(info, history.repository);
  const Result<> placed =
      objects ? PlaceRefs(copy_id, may_write, *objects, history) : Failure(objects.error());
  Refs next = LoadRefs(history.repository.refs());
  for (RefChange& change : history.changes) {
    if (!placed) {
      change.destination.clear();
      change.remark = placed.error().cause;
    } else if (!change.destination.empty() || change.value.starts_with(kSymbolicPrefix)) {
      // A HEAD that names a branch holds no work of its own, so it is settled either way.
      next[change.name] = change.value;
    }
  }
  StoreRefs(next, *history.repository.mutable_refs());
  if (!placed) {
    for (SettingChange& change : history.tracking.settings) change.obstacle = placed.error().cause;
    return;
  }
  history.objects = std::move(*objects);
  SettleTracking(history.tracking, history.repository);
}

}  // namespace safehouse::copy
