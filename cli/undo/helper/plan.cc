#include "cli/undo/helper/plan.h"

#include "cli/changes/helper/git/ignore_rules.h"
#include "lib/base/clock.h"
#include "lib/base/paths.h"

namespace safehouse::undo {
namespace {

constexpr size_t kLargestSource = kMebibyte;

class Planner {
 public:
  Planner(const Selection& selection, Plan& plan) : plan_(plan) {
    for (const auto& [history, change] : selection.changes) {
      if (!Contains(histories_, history)) histories_.push_back(history);
      const Node& before = change->record.before().node();
      if (IsDirectory(before)) folder_modes_[change->record.path()] = before.mode();
    }
    for (const History* history : histories_) {
      for (const RecordedChange& change : history->changes)
        ++changes_by_path_[change.record.path()];
      for (std::string& caveat : CaveatsOf(*history)) plan_.caveats.push_back(std::move(caveat));
    }
  }

  Result<> Run() {
    KeepObjects();
    KeepOnlyCopies();
    TRY(AddMissingFolders());
    for (Root& root : tree_.roots()) {
      Plan::Part& part = plan_.parts.emplace_back(Plan::Part{&root});
      for (const auto& [path, cell] : tree_.planned()) {
        if (tree_.RootOf(path) == &root) TRY(AddEdit(part, path, cell));
      }
      std::vector<copy::Conflict> conflicts;
      TRY(ReconcileDirectories(root.view, part.edits, conflicts));
      for (const copy::Conflict& conflict : conflicts) {
        plan_.reversal->conflicts.emplace(ChildPath(root.tree.path(), conflict.path),
                                          conflict.reason);
      }
    }
    std::erase_if(plan_.parts,
                  [](const Plan::Part& part) { return part.edits.empty() && part.modes.empty(); });
    for (Loss& gap : plan_.reversal->gaps) {
      if (!Contains(Mapped(plan_.losses, &Loss::path), gap.path))
        plan_.losses.push_back(std::move(gap));
    }
    return {};
  }

 private:
  bool IsInGit(const std::string& path) const {
    return std::ranges::any_of(
        histories_, [&](const History* history) { return history->PathInGit(path).has_value(); });
  }

  // A later commit, or another clone, may need an object that the session made. Git removes those
  // that nothing needs.
  void KeepObjects() {
    Strings kept;
    for (const auto& [path, cell] : tree_.planned()) {
      for (const History* history :
           Exists(cell.node) ? std::vector<const History*>() : histories_) {
        const std::optional<std::string> repository = RepositoryOfObject(*history, path);
        if (repository && Exists(tree_.At(JoinPath(*repository, "HEAD")).value_or(Cell()).node))
          kept.push_back(path);
      }
    }
    for (const std::string& path : kept) tree_.Unset(path);
  }

  // A file that looks just like a lost version may be that file under a new name.
  void KeepOnlyCopies() {
    std::set<std::pair<uint64_t, int64_t>> lost;
    for (const auto& [path, cell] : tree_.planned()) {
      if (cell.loss && IsFile(cell.node))
        lost.emplace(cell.node.size(), cell.node.modified_nanos());
    }
    Strings kept;
    for (const auto& [path, cell] : tree_.planned()) {
      if (lost.empty() || Exists(cell.node)) continue;
      const Node now = tree_.OnDisk(path).value_or(Cell()).node;
      if (IsFile(now) && lost.contains({now.size(), now.modified_nanos()})) kept.push_back(path);
    }
    for (const std::string& path : kept) {
      tree_.Unset(path);
      plan_.losses.push_back(
          {path, "it stays, since it may be the only copy of a file that was not saved"});
    }
  }

  Result<> AddMissingFolders() {
    std::set<std::string> parents;
    for (const auto& [path, cell] : tree_.planned()) {
      if (!Exists(cell.node) || (cell.loss && (!cell.later || !Exists(cell.later->node)))) continue;
      for (std::string above(ParentOf(path));
           above != "/" && tree_.RootOf(above) != nullptr && parents.insert(above).second;) {
        above = std::string(ParentOf(above));
      }
    }
    for (const std::string& path : parents) {
      if (Exists(TRY(tree_.At(path)).node)) continue;
      Cell folder = TRY(tree_.OnDisk(path));
      if (!IsDirectory(folder.node)) {
        folder.node.Clear();
        folder.node.set_mode(folder_modes_.try_emplace(path, S_IFDIR | 0755).first->second);
      }
      tree_.Set(path, std::move(folder));
    }
    return {};
  }

  Result<> AddEdit(Plan::Part& part, const std::string& path, const Cell& cell) {
    const Node now = TRY(tree_.OnDisk(path)).node;
    if (cell.loss) {
      plan_.losses.push_back({path, cell.loss->reason, cell.loss->can_be_made_again});
      return cell.later ? AddEdit(part, path, *cell.later) : Result<>();
    }
    copy::Edit edit{.bytes = cell.bytes,
                    .source_path = cell.source.substr(cell.source.empty() ? 0 : 1)};
    edit.record.set_path(std::string(RelativeTo(path, part.root->tree.path())));
    *edit.record.mutable_before() = now;
    *edit.record.mutable_after() = cell.node;
    if (HasSameContent(path, now, cell)) {
      if (now.mode() == cell.node.mode()) return {};
      if (!IsDirectory(now) || edit.record.path().empty()) {
        part.modes.push_back(std::move(edit.record));
        return {};
      }
    }
    if (IsInGit(path) && Exists(tree_.At(path + ".lock").value_or(Cell()).node)) {
      return Fail(Cat("git is at work in the project: ", path, ".lock exists"),
                  "let it finish; if no git is running, remove that file");
    }
    edit.may_link = cell.is_from_project && Exists(cell.node) && !IsDirectory(cell.node) &&
                    !IsLink(cell.node) &&
                    TRY(tree_.OnDisk(cell.source)).node.mode() == cell.node.mode();
    if (!edit.may_link && NeedsNewTime(part, path, now, cell))
      edit.record.mutable_after()->set_modified_nanos(now_nanos_);
    part.edits.push_back(std::move(edit));
    return {};
  }

  bool HasSameContent(const std::string& path, const Node& now, const Cell& cell) {
    if (TypeOf(now) != TypeOf(cell.node) || now.link_target() != cell.node.link_target())
      return false;
    if (!IsFile(now) || (cell.is_from_project && cell.source == path)) return true;
    if (now.size() != cell.node.size()) return false;
    const auto wanted = tree_.BytesOf(cell, kLargestSource);
    return wanted &&
           *wanted == tree_.BytesOf({.source = path, .is_from_project = true}, kLargestSource);
  }

  // A source must be newer than what was built from another version of it. All else keeps its time,
  // so that old output does not pass for new.
  bool NeedsNewTime(const Plan::Part& part, const std::string& path, const Node& now,
                    const Cell& cell) {
    if (cell.is_merged) return !IsInGit(path);
    if (!IsFile(cell.node) || IsInGit(path) || (!Exists(now) && changes_by_path_[path] <= 1))
      return false;
    const Result<std::string> bytes = tree_.BytesOf(cell, kLargestSource);
    const std::string& root = part.root->tree.path();
    return bytes && !Contains(*bytes, '\0') &&
           ignore_rules_.try_emplace(root, root)
               .first->second.IgnoredRoot(std::string(RelativeTo(path, root)), false)
               .empty();
  }

  Plan& plan_;
  VirtualTree& tree_ = plan_.reversal->tree;
  std::vector<const History*> histories_;
  std::map<std::string, uint32_t> folder_modes_;
  std::map<std::string, size_t> changes_by_path_;
  std::map<std::string, copy::IgnoreRules> ignore_rules_;
  const int64_t now_nanos_ = NowMicros() * 1000;
};

}  // namespace

Result<Plan> MakePlan(const Selection& selection) {
  Plan plan;
  TRY(Reverse(selection, *plan.reversal));
  TRY(Planner(selection, plan).Run());
  return plan;
}

}  // namespace safehouse::undo
