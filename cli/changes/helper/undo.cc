
#include "cli/changes/helper/apply.h"
#include "cli/changes/helper/caches.h"
#include "cli/changes/helper/git/ignore_rules.h"
#include "cli/changes/helper/git/update.h"
#include "cli/changes/helper/journal.h"
#include "cli/changes/helper/workspace.h"
#include "lib/base/clock.h"
#include "lib/base/paths.h"

namespace safehouse::copy {
namespace {

constexpr const char* kChangedSince = "it has changed since the apply";

Result<v1::CopyJournal> LatestJournal(const Copy& copy) {
  const uint32_t generation = copy.Generation();
  if (generation == 0) return Fail(Cat("nothing has been applied from copy ", copy.id));
  v1::CopyJournal journal;
  TRY(ReadMessage(JoinPath(copy.HistoryPath(generation), "committed"), journal));
  return journal;
}

bool IsAsApplied(const Tree& project, const v1::CopyEdit& applied, const Node& current) {
  if (LooksSame(current, applied.after())) return true;
  if (IsDirectory(current)) return IsDirectory(applied.after());
  if (!IsFile(current) || applied.after_blob_id().empty()) return false;
  const Result<std::string> bytes = project.Read(applied.path(), kLargestKeptFile);
  return bytes && BlobIdOf(*bytes) == applied.after_blob_id();
}

// Running the tests after an apply is no reason to refuse its undo. An ignored file that the apply
// added has no earlier version, and tools make a cache or their output again.
void ExcuseHarmlessConflicts(const Copy& copy, const v1::CopyJournal& applied, UndoPlan& plan) {
  if (plan.conflicts.empty()) return;
  std::set<std::string_view> added;
  for (const v1::CopyEdit& record : applied.edits()) {
    if (!Exists(record.before())) added.insert(record.path());
  }
  IgnoreRules ignore_rules(copy.project());
  plan.left_alone = std::erase_if(plan.conflicts, [&](const Conflict& conflict) {
    const bool is_ignored = !ignore_rules.IgnoredRoot(conflict.path, false).empty();
    return IsInCache(conflict.path, is_ignored) ||
           (is_ignored && (added.contains(conflict.path) || IsInBuildOutput(conflict.path)));
  });
}

Result<> PlanRefsBack(const v1::CopyRepositoryUpdate& applied, UndoPlan& plan) {
  TRY(RequireWritesStayInside(applied));
  const auto repository = TRY(OpenRepository(applied.git_directory()));
  const Refs current = TRY(ReadOwnRefs(repository.get()));
  const size_t earlier_conflicts = plan.conflicts.size();
  for (const v1::CopyRefUpdate& ref : applied.refs()) {
    const std::string value = TextAt(current, ref.name());
    if (value != ref.after() && value != ref.before()) {
      plan.conflicts.push_back({ref.name(), kChangedSince});
    }
  }
  if (CurrentBranch(current) != applied.branch_after()) {
    plan.conflicts.push_back({"HEAD", "another branch has been checked out since the apply"});
  }
  if (plan.conflicts.size() == earlier_conflicts)
    *plan.journal.add_repositories() = Reversed(applied);
  return {};
}

}  // namespace

int64_t LastAppliedMicros(const Copy& copy) {
  const Result<v1::CopyJournal> journal = LatestJournal(copy);
  return journal ? journal->time_micros() : 0;
}

Result<UndoPlan> PlanUndo(const Copy& copy) {
  const v1::CopyJournal applied = TRY(LatestJournal(copy));
  const Tree project = TRY(OpenProject(copy));
  ProjectView view(project);
  UndoPlan plan;
  plan.journal.set_is_undo(true);
  plan.journal.set_generation(applied.generation());
  plan.journal.set_contents_size(applied.contents_size());
  for (int number = 0; number < applied.edits_size(); ++number) {
    const v1::CopyEdit& record = applied.edits(number);
    const Node current = TRY(view.Inspect(record.path()));
    // A file is no proof of itself: its size and time may equal those of the one that it replaced.
    if (!IsFile(current) && LooksSame(current, record.before())) continue;
    if (!IsAsApplied(project, record, current)) {
      plan.conflicts.push_back({record.path(), kChangedSince});
      continue;
    }
    Edit& edit = plan.edits.emplace_back(Edit{.source_path = Cat(number)});
    edit.record.set_path(record.path());
    *edit.record.mutable_before() = current;
    *edit.record.mutable_after() = record.before();
    // A source becomes newer than anything built since the apply. Others are known by their time.
    if (!record.after_blob_id().empty() && IsFile(record.before()) &&
        record.before().size() <= kLargestKeptFile) {
      edit.record.mutable_after()->set_modified_nanos(NowMicros() * 1000);
    }
  }
  TRY(ReconcileDirectories(view, plan.edits, plan.conflicts));
  ExcuseHarmlessConflicts(copy, applied, plan);
  for (const v1::CopyRepositoryUpdate& update : applied.repositories()) {
    const Result<> planned = PlanRefsBack(update, plan);
    if (!planned) plan.conflicts.push_back({update.git_directory(), planned.error().cause});
  }
  return plan;
}

Result<Strings> Undo(const Store& store, const Copy& copy, const UndoPlan& plan) {
  const Tree replaced =
      TRY(Tree::Open(JoinPath(copy.HistoryPath(plan.journal.generation()), "replaced")));
  return RunTransaction(store, copy, {plan.journal, plan.edits, replaced, {}});
}

}  // namespace safehouse::copy
