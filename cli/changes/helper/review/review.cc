#include "cli/changes/helper/review/review.h"

#include <set>

#include "lib/base/quoting.h"
#include "lib/term/output.h"

namespace safehouse::copy {
namespace {

constexpr size_t kMostFoldedNamed = 6;

std::string OctalMode(const Node& node) {
  const uint32_t mode = PermissionsOf(node);
  return Cat(mode >> 6U, (mode >> 3U) & 7U, mode & 7U);
}

std::string DescribeFolded(const Review& review) {
  Review::Ignored total;
  Strings names;
  for (const auto& [root, counts] : review.folded) {
    total.added += counts.added;
    total.changed += counts.changed;
    total.deleted += counts.deleted;
    if (names.size() < kMostFoldedNamed) names.push_back(root);
  }
  if (review.folded.size() > names.size()) {
    names.push_back(Cat("and ", review.folded.size() - names.size(), " more"));
  }
  return Cat("ignored by git, not shown: ", total.added, " added, ", total.changed, " changed, ",
             total.deleted, " deleted in ", Join(names, ", "));
}

// Git has no copy of these, and they may be a database as well as build output.
void RemarkOnIgnoredDeletions(const ChangeSet& changes, std::vector<Remark>& remarks) {
  std::map<std::string, size_t> counts;
  for (const Change& change : changes.files) {
    if (change.ignored_root.empty() || Exists(change.after()) || IsDirectory(change.before()))
      continue;
    ++counts[Cat(change.ignored_root, change.ignored_root == change.path ? "" : "/")];
  }
  for (const auto& [root, count] : counts) {
    const std::string amount = root.ends_with('/') ? Cat(Counted(count, "file"), " in ") : "";
    remarks.push_back({Cat("deletes what git ignores: ", amount, root), true});
  }
}

std::string DescribeCheckout(const std::string& head) {
  return head.starts_with(kSymbolicPrefix) ? head.substr(kSymbolicPrefix.size())
                                           : Cat("a detached HEAD at ", head.substr(0, 9));
}

void RemarkOnModesAndDirectories(const Review& review, std::vector<Remark>& remarks) {
  std::set<std::string> parents;
  for (const Change* change : review.shown) parents.insert(DirectoryPart(change->path));
  for (const Change* change : review.shown) {
    const Node& before = change->before();
    const Node& after = change->after();
    const uint32_t flipped = PermissionsOf(before) ^ PermissionsOf(after);
    if (TypeOf(before) == TypeOf(after)) {
      // A patch tells only whether a file is executable.
      const bool is_in_patch = IsFile(after) && (flipped & ~0111U) == 0 && (flipped & 0100U) != 0;
      if (flipped == 0 || is_in_patch) continue;
      remarks.push_back(
          {Cat("mode ", OctalMode(before), " to ", OctalMode(after), ": ", change->path)});
    } else if ((IsDirectory(before) || IsDirectory(after)) && !parents.contains(change->path)) {
      remarks.push_back(
          {Cat("directory ", IsDirectory(after) ? "added" : "deleted", ": ", change->path)});
    } else if (!IsLink(after) && (PermissionsOf(after) & S_IWOTH) != 0) {
      remarks.push_back({Cat("mode ", OctalMode(after), ": ", change->path)});
    }
  }
}

void RemarkOnHistory(const IncomingHistory& history, std::vector<Remark>& remarks) {
  const std::string& worktree = history.repository.worktree();
  const std::string place = Cat("git", worktree.empty() ? "" : " in ", worktree, ": ");
  for (const RefChange& change : history.changes) {
    const bool is_symbolic = change.value.starts_with(kSymbolicPrefix);
    std::string text =
        Cat(place, change.name, " to ",
            is_symbolic ? change.value.substr(kSymbolicPrefix.size()) : change.value.substr(0, 9));
    if (change.destination.empty() && !change.remark.empty()) {
      text += ", not applied";
    } else if (!change.destination.empty() && change.destination != change.name) {
      text += Cat(", applied as ", change.destination);
    }
    if (!change.remark.empty()) text += Cat(" (", change.remark, ")");
    remarks.push_back({text, !change.remark.empty()});
    for (const std::string& commit : change.commits) remarks.push_back({"  " + commit});
  }
  for (const SettingChange& change : history.tracking.settings) {
    // A URL decides where the user's next push goes.
    remarks.push_back(
        {Cat(place, change.key, " to ", change.value,
             change.obstacle.empty() ? "" : Cat(", not applied (", change.obstacle, ")")),
         !change.obstacle.empty() || change.key.ends_with(".url")});
  }
  for (const v1::CopyRefUpdate& ref : history.update.tracking_refs()) {
    if (history.objects)
      remarks.push_back({Cat(place, ref.name(), " to ", ref.after().substr(0, 9))});
  }
  for (const v1::CopyRefUpdate& ref : history.update.refs()) {
    if (!history.objects || ref.name() != "HEAD") continue;
    remarks.push_back(
        {Cat("changes your checkout", worktree.empty() ? "" : " in ", worktree, " from ",
             DescribeCheckout(ref.before()), " to ", DescribeCheckout(ref.after())),
         true});
  }
}

}  // namespace

std::string_view StatusWord(const Change& change) {
  if (!Exists(change.before())) return "added";
  return Exists(change.after()) ? "changed" : "deleted";
}

Review ArrangeReview(const Workspace& workspace, const ChangeSet& changes, bool unfolds) {
  Review review;
  for (const Change& change : changes.files) {
    std::string risk = RiskOf(workspace, change);
    if (unfolds || change.ignored_root.empty() || !risk.empty()) {
      review.shown.push_back(&change);
      if (!risk.empty()) review.risks[change.path] = std::move(risk);
      continue;
    }
    const bool is_directory = change.ignored_root != change.path || IsDirectory(change.before()) ||
                              IsDirectory(change.after());
    Review::Ignored& counts = review.folded[Cat(change.ignored_root, is_directory ? "/" : "")];
    ++(!Exists(change.before()) ? counts.added
       : Exists(change.after()) ? counts.changed
                                : counts.deleted);
  }
  return review;
}

std::vector<Remark> RemarksOn(const ChangeSet& changes, const Review& review) {
  std::vector<Remark> remarks;
  for (const auto& [path, risk] : review.risks) {
    remarks.push_back({Cat("acts outside the sandbox: ", path, " (", risk, ")"), true});
  }
  for (const Change& change : changes.withheld) {
    remarks.push_back({Cat("never applied: ", change.path, " (", change.obstacle, ")"), true});
  }
  for (const IncomingHistory& history : changes.histories) RemarkOnHistory(history, remarks);
  RemarkOnIgnoredDeletions(changes, remarks);
  RemarkOnModesAndDirectories(review, remarks);
  if (!review.folded.empty()) remarks.push_back({DescribeFolded(review)});
  for (Remark& remark : remarks) remark.text = Printable(remark.text);
  return remarks;
}

}  // namespace safehouse::copy
