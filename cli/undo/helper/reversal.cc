#include "cli/undo/helper/reversal.h"

#include "cli/changes/helper/caches.h"
#include "cli/changes/helper/git/library.h"
#include "cli/undo/helper/git_index.h"
#include "lib/base/clock.h"
#include "lib/base/paths.h"
#include "lib/tree/bytes.h"
#include "lib/tree/system.h"

namespace safehouse::undo {
namespace {

// A warden notes what a change has left within this long, unless it is killed.
constexpr int64_t kLongestUnnotedMicros = 2 * kMicrosPerSecond;

constexpr uint64_t kShortestPackedRefs = 50;

// Git runs what these hold, so a session may not write them under their own names.
bool SteersGit(const std::string& path) {
  const std::string_view name = BaseName(path);
  return name == ".git" || (path.find("/.git/") != std::string::npos &&
                            (BaseName(ParentOf(path)) == "hooks" || name == "hooks" ||
                             name == "config" || name == "config.worktree" || name == "commondir"));
}

std::string_view FromGitDirectoryOn(std::string_view path) {
  return path.substr(std::min(path.rfind("/.git"), path.size()));
}

// Takes one change back.
class ChangeReverser {
 public:
  ChangeReverser(const Selection& selection, const Selection::Change& selected, Reversal& reversal)
      : selection_(selection),
        history_(*selected.history),
        change_(*selected.change),
        reversal_(reversal) {}

  // False if it stays in force, wholly or in part.
  bool Run() {
    if (change_.IsGap()) {
      const auto is_inside = [&](const std::string& wanted) { return IsWithin(wanted, path_); };
      if (selection_.Includes(path_) || std::ranges::any_of(selection_.paths, is_inside)) {
        reversal_.gaps.push_back(*LossIn(history_, change_));
      }
      return selection_.Includes(path_);
    }
    if (!change_.IsMove() && (!selection_.Includes(path_) || reversal_.conflicts.contains(path_)))
      return false;
    const Result<> done = change_.IsMove() ? MoveBack() : Restore();
    if (!done) {
      const std::string& at = change_.IsMove() ? change_.record.destination() : path_;
      reversal_.conflicts.emplace(at, done.error().cause);
      // A conflict is left just as it is, unless a folder has been moved with it.
      const Result<Cell> cell = tree_.At(at);
      if (cell && !change_.IsMove() && (!cell->is_from_project || cell->source == at))
        tree_.Unset(at);
    }
    return done && selection_.Includes(path_);
  }

 private:
  Cell Before() const {
    const v1::HistoryVersion& before = change_.record.before();
    Cell cell{.node = before.node(), .loss = LossIn(history_, change_)};
    if (cell.loss || !IsFile(cell.node)) return cell;
    if (before.has_offset()) {
      Result<std::string> bytes = history_.ReadSaved(before, kLargestMerge);
      if (bytes) cell.bytes = std::move(*bytes);
      if (!bytes) cell.loss = Loss{path_, bytes.error().cause};
      return cell;
    }
    cell.source = history_.SavedPath(before.saved());
    const Node saved = InspectAt(AT_FDCWD, cell.source).value_or(Node());
    // It may be the deleted file itself, with that file's mode.
    if ((saved.mode() & S_IRUSR) == 0) chmod(cell.source.c_str(), 0600);
    if (saved.size() != cell.node.size() || saved.modified_nanos() != cell.node.modified_nanos()) {
      reversal_.gaps.push_back(
          {path_,
           "a program went on writing it after it was deleted, and it comes back with that"});
      cell.node.set_size(saved.size());
    }
    return cell;
  }

  // Modes are merged apart, so they do not count.
  bool IsLike(const Cell& cell, const v1::HistoryVersion& version) const {
    const Node& node = version.node();
    if (TypeOf(cell.node) != TypeOf(node) || cell.node.link_target() != node.link_target())
      return false;
    if (!IsFile(node)) return true;
    if (cell.node.size() != node.size()) return false;
    if (const auto bytes = node.size() <= kLargestMerge && !cell.loss
                               ? tree_.BytesOf(cell, kLargestMerge)
                               : Fail("")) {
      if (!version.digest().empty()) return StableDigest(*bytes) == version.digest();
      if (const auto saved = history_.ReadSaved(version, kLargestMerge)) return *bytes == *saved;
    }
    return cell.node.modified_nanos() == node.modified_nanos();
  }

  bool IsAsLeft(const Cell& cell) const {
    if (change_.after) return IsLike(cell, *change_.after);
    return history_.is_running || IsDirectory(cell.node) ||
           cell.node.modified_nanos() / 1000 <= history_.changed_micros + kLongestUnnotedMicros;
  }

  Result<> Restore() {
    Cell now = TRY(tree_.At(path_));
    const v1::HistoryVersion& before = change_.record.before();
    const bool has_later_mode = change_.after && TypeOf(now.node) == TypeOf(before.node()) &&
                                TypeOf(now.node) == TypeOf(change_.after->node()) &&
                                now.node.mode() != change_.after->node().mode();
    if (change_.record.kind() == v1::HistoryChange::MODE) {
      if (has_later_mode || TypeOf(now.node) != TypeOf(before.node())) return {};
      now.node.set_mode(before.node().mode());
      // So that an earlier change still knows a large file that was touched.
      if (IsAsLeft(now)) now.node.set_modified_nanos(before.node().modified_nanos());
      tree_.Set(path_, std::move(now));
      return {};
    }
    // That program would go on with the old file, and a database would lose what it then commits.
    if (IsFile(now.node) && now.is_from_project &&
        IsOpenForWriting(OpenRegularAt(AT_FDCWD, now.source).value_or(UniqueFd()).get())) {
      return IsLike(now, before) ? Result<>() : Fail("a program is writing it; stop that first");
    }
    Cell wanted = Before();
    if (has_later_mode) wanted.node.set_mode(now.node.mode());
    if (const std::string packed = Exists(now.node) ? "" : PackedRef();
        !packed.empty() && change_.after && IsFile(change_.after->node())) {
      if (!Exists(before.node()) || StableDigest(packed) != change_.after->digest()) {
        return Fail("git has packed it since; `git reflog` shows where it was");
      }
    } else if (!IsAsLeft(now)) {
      if (IsLike(now, before)) return {};
      wanted.bytes = Merge(now, wanted);
      if (!wanted.bytes) return IsDispensable() ? Result<>() : Fail(DescribeClash(now));
      wanted.node.set_size(wanted.bytes->size());
      wanted.is_merged = true;
    }
    wanted.is_merged |= now.is_merged;
    if (wanted.loss) wanted.later = now.loss ? now.later : std::make_shared<Cell>(now);
    tree_.Set(path_, std::move(wanted));
    return {};
  }

  // What the ref's own file would hold, if `git gc` has moved it into packed-refs.
  std::string PackedRef() const {
    const std::string_view name = history_.PathInGit(path_).value_or("");
    if (!name.starts_with("refs/")) return "";
    const Result<Cell> file = tree_.At(path_.substr(0, path_.size() - name.size()) + "packed-refs");
    const std::string refs = file ? tree_.BytesOf(*file, kLargestMerge).value_or("") : "";
    const size_t end = refs.find(Cat(" ", name, "\n"));
    if (end == std::string::npos) return "";
    const size_t start = refs.rfind('\n', end) + 1;
    return refs.substr(start, end - start) + "\n";
  }

  std::optional<std::string> Merge(const Cell& ours, const Cell& theirs) const {
    // Two harmless versions of git's configuration need not merge into a harmless one.
    if (!change_.after || !IsFile(ours.node) || !IsFile(theirs.node) || SteersGit(path_))
      return std::nullopt;
    const auto base = history_.ReadSaved(*change_.after, kLargestMerge);
    const auto our_bytes = tree_.BytesOf(ours, kLargestMerge);
    const auto their_bytes = tree_.BytesOf(theirs, kLargestMerge);
    if (!base || !our_bytes || !their_bytes) return std::nullopt;
    return IsGitIndex(history_, path_) ? MergeIndexes(*base, *our_bytes, *their_bytes)
                                       : copy::MergeText(*base, *our_bytes, *their_bytes);
  }

  bool IsDispensable() const {
    const auto in_git = history_.PathInGit(path_);
    // Deleting a branch makes this file, with a heading and no ref.
    if (in_git == "packed-refs" && !Exists(change_.record.before().node()) && change_.after)
      return change_.after->node().size() < kShortestPackedRefs;
    return in_git ? IsGitScratch(*in_git) || RepositoryOfObject(history_, path_)
                  : copy::IsInCache(BaseName(path_), false);
  }

  std::string DescribeClash(const Cell& now) const {
    if (!Exists(now.node)) return "it has been moved or deleted since";
    if (change_.after && !Exists(change_.after->node()))
      return "something else has been put there since";
    return Exists(change_.record.before().node())
               ? "it has changed since, and the changes do not merge"
               : "it has changed since, and would be deleted";
  }

  Result<> MoveBack() {
    const std::string& destination = change_.record.destination();
    const bool exchanges = change_.record.kind() == v1::HistoryChange::EXCHANGE;
    // Otherwise only some paths in the folder are wanted, and the folder itself may be long gone.
    if (selection_.Includes(destination)) {
      const Cell arrived = TRY(tree_.At(destination));
      const bool is_back = Exists(TRY(tree_.At(path_)).node);
      if (is_back && (!change_.after || !Exists(arrived.node))) return {};
      if (!Exists(arrived.node)) return Fail("it has been moved or deleted since");
      // A file that was filled in since may be a secret, which only its new name protects.
      if (!IsAsLeft(arrived))
        return Fail(Cat("it has changed since it was renamed from ", BaseName(path_)));
    }

    std::map<std::string, Cell> moved;
    std::set<std::string> vacated;
    TRY(Lift(destination, path_, moved, vacated));
    if (exchanges) TRY(Lift(path_, destination, moved, vacated));
    for (const auto& [path, cell] : moved) {
      const Cell there = TRY(tree_.At(path));
      if (Exists(there.node) && !vacated.contains(path) &&
          !(IsDirectory(there.node) && IsDirectory(cell.node))) {
        return Fail(Cat("it cannot go back, since ", path, " is in the way"));
      }
    }
    for (const std::string& path : vacated) tree_.Set(path, {});
    if (!exchanges && vacated.contains(destination)) tree_.Set(destination, Before());
    for (auto& [path, cell] : moved) tree_.Set(path, std::move(cell));
    return {};
  }

  Result<> Lift(const std::string& from, const std::string& to, std::map<std::string, Cell>& moved,
                std::set<std::string>& vacated) const {
    for (auto& [rest, cell] : TRY(tree_.Subtree(from))) {
      if (!selection_.Includes(from + rest)) continue;
      if (SteersGit(to + rest) &&
          FromGitDirectoryOn(to + rest) != FromGitDirectoryOn(from + rest)) {
        return Fail(Cat("git would run what goes back to ", to, rest,
                        "; look at it, and move it yourself"));
      }
      vacated.insert(from + rest);
      moved[to + rest] = std::move(cell);
    }
    return {};
  }

  const Selection& selection_;
  const History& history_;
  const RecordedChange& change_;
  Reversal& reversal_;
  VirtualTree& tree_ = reversal_.tree;
  const std::string& path_ = change_.record.path();
};

// A ref to a commit that git has pruned would break the repository.
void RefusePrunedRefs(const History& history, Reversal& reversal) {
  std::map<std::string, std::string> repositories;  // by the ref's file
  std::set<std::string> getting_objects;
  for (const auto& [path, cell] : reversal.tree.planned()) {
    if (!IsFile(cell.node)) continue;
    const std::string_view name = history.PathInGit(path).value_or("");
    const std::string whole = Cat("/", name);
    if (!IsGitScratch(name) && whole.find("/logs/refs/") == std::string::npos &&
        !whole.ends_with("/logs/HEAD") &&
        (whole.find("/refs/") != std::string::npos || whole.ends_with("/HEAD") ||
         whole.ends_with("/packed-refs"))) {
      // A submodule has objects of its own, and a worktree has not.
      std::string above = path.substr(
          0, path.size() - whole.size() + std::min(whole.find("/refs/"), whole.rfind('/')));
      if (BaseName(ParentOf(above)) == "worktrees") above = std::string(ParentOf(ParentOf(above)));
      repositories[path] = above;
    }
    if (auto repository = RepositoryOfObject(history, path)) getting_objects.insert(*repository);
  }
  for (const auto& [path, repository] : repositories) {
    if (getting_objects.contains(repository)) continue;
    const auto objects = copy::MakeGit(git_odb_open, git_odb_free, "open git's objects",
                                       JoinPath(repository, "objects").c_str());
    const std::string refs =
        reversal.tree.BytesOf(reversal.tree.planned().at(path), kLargestMerge).value_or("");
    for (const std::string_view line : SplitLines(refs)) {
      const auto id = copy::ParseObjectId(line.substr(0, line.find(' ')));
      if (!objects || !id || git_odb_exists(objects->get(), &*id) != 0) continue;
      reversal.conflicts.emplace(path,
                                 Cat("git has pruned ", copy::HexOf(*id), ", which it named"));
      reversal.tree.Unset(path);
      break;
    }
  }
}

}  // namespace

void Selection::FollowRenames() {
  const auto follow = [&](const Change& selected) {
    if (!selected.change->IsMove()) return;
    const v1::HistoryChange& move = selected.change->record;
    for (const auto& [from, to] :
         {std::pair(move.path(), move.destination()), std::pair(move.destination(), move.path())}) {
      for (const std::string& path : Strings(paths)) {
        const std::string other = IsWithin(path, from)   ? to + path.substr(from.size())
                                  : IsWithin(from, path) ? to
                                                         : path;
        if (!Includes(other)) paths.push_back(other);
      }
    }
  };
  std::for_each(changes.begin(), changes.end(), follow);
  std::for_each(changes.rbegin(), changes.rend(), follow);
}

bool Selection::Includes(const std::string& path) const {
  return paths.empty() || std::ranges::any_of(paths, [&](const std::string& wanted) {
           return IsWithin(path, wanted);
         });
}

std::optional<std::string> RepositoryOfObject(const History& history, const std::string& path) {
  const auto in_git = history.PathInGit(path);
  if (!in_git || in_git->find("refs/") != std::string_view::npos || BaseName(path) == "alternates")
    return std::nullopt;
  const size_t objects = Cat("/", *in_git, "/").find("/objects/");
  if (objects == std::string::npos) return std::nullopt;
  const std::string above = path.substr(0, path.size() - in_git->size() - 1 + objects);
  return BaseName(above) == "lfs" ? std::string(ParentOf(above)) : above;
}

Result<> Reverse(const Selection& selection, Reversal& reversal) {
  std::set<std::string> roots;
  for (const auto& [history, change] : selection.changes) {
    for (const std::string& root : history->header.roots()) {
      if (IsWithin(change->record.path(), root) ||
          (change->IsMove() && IsWithin(change->record.destination(), root)))
        roots.insert(root);
    }
  }
  for (const std::string& root : roots) {
    const auto is_about_root = [&](const Selection::Change& one) {
      return one.change->record.path() == root;
    };
    if (FileType(root) == 0 && std::ranges::none_of(selection.changes, is_about_root))
      return Fail(Cat(root, " is gone"), "put that folder back where the session had it");
    TRY(reversal.tree.AddRoot(root));
  }
  for (auto next = selection.changes.rbegin(); next != selection.changes.rend(); ++next) {
    if (ChangeReverser(selection, *next, reversal).Run()) reversal.reversed.push_back(*next);
  }
  if (!selection.changes.empty()) RefusePrunedRefs(*selection.changes.back().history, reversal);
  // Later changes to a path were put back in force when an earlier one met a conflict.
  std::erase_if(reversal.reversed, [&](const Selection::Change& selected) {
    return reversal.conflicts.contains(selected.change->record.path());
  });
  return {};
}

}  // namespace safehouse::undo
