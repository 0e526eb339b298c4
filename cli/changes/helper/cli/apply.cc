#include "cli/changes/helper/apply.h"

#include "cli/changes/helper/cli/invocation.h"
#include "cli/changes/helper/journal.h"
#include "cli/changes/helper/review/review.h"
#include "lib/base/json.h"
#include "lib/base/quoting.h"
#include "lib/ipc/audit_note.h"
#include "lib/term/output.h"

namespace safehouse::copy {
namespace {

// The project was left as it is: there were conflicts, or the user said no.
constexpr int kExitNotDone = 1;
constexpr size_t kMostPathsListed = 40;

void Tell(std::string_view line) { (void)WriteAll(STDERR_FILENO, Cat(line, "\n")); }

void TellConflicts(const std::vector<Conflict>& conflicts) {
  for (const Conflict& conflict : conflicts) {
    Tell(Cat(Styled(Style::kRed, "conflict: ", STDERR_FILENO),
             Printable(Cat(conflict.path, " (", conflict.reason, ")"))));
  }
}

JsonObject Outcome(const Copy& copy, const std::vector<Conflict>& conflicts, size_t edits,
                   size_t refs) {
  const auto objects = Mapped(conflicts, [](const Conflict& conflict) {
    return JsonObject().Text("path", conflict.path).Text("reason", conflict.reason);
  });
  return JsonObject()
      .Text("id", copy.id)
      .Number("changes", edits)
      .Number("refs", refs)
      .Objects("conflicts", objects);
}

size_t CountRefs(const v1::CopyRepositoryUpdate& update) {
  return static_cast<size_t>(update.refs_size()) + static_cast<size_t>(update.tracking_refs_size());
}

std::string DescribeAmount(size_t edits, size_t refs) {
  return Cat(Counted(edits, "change"), refs == 0 ? "" : " and " + Counted(refs, "git ref"));
}

void TellPlan(const Workspace& workspace, const ApplyPlan& plan, bool lists_paths) {
  const Review review = ArrangeReview(workspace, plan.changes, false);
  const size_t listed = lists_paths ? std::min(review.shown.size(), kMostPathsListed) : 0;
  for (size_t i = 0; i < listed; ++i) {
    Tell(Cat(StatusWord(*review.shown[i]), "\t", Printable(review.shown[i]->path)));
  }
  if (lists_paths && listed < review.shown.size())
    Tell(Cat("and ", review.shown.size() - listed, " more"));
  for (const std::string& path : plan.merged)
    Tell(Cat("merges with your change: ", Printable(path)));
  for (const Remark& remark : RemarksOn(plan.changes, review)) {
    if (remark.is_warning) Tell(Styled(Style::kYellow, remark.text, STDERR_FILENO));
    if (!remark.is_warning && lists_paths) Tell(remark.text);
  }
}

Result<UniqueFd> LockSettled(const Store& store, const Copy& copy) {
  UniqueFd lock = TRY(copy.Lock());
  for (const std::string& warning : TRY(Recover(store, copy))) PrintWarning(warning);
  ReleaseInterrupts();
  return lock;
}

// Applies of several copies come off in the reverse of the order in which they went on.
Result<Copy> FindCopyToUndo(const Invocation& invocation) {
  Copy found = TRY(invocation.FindCopy());
  if (invocation.Name() != "last") return found;
  for (Copy& copy : invocation.store.List()) {
    if (copy.project() == found.project() && LastAppliedMicros(copy) > LastAppliedMicros(found)) {
      found = std::move(copy);
    }
  }
  return found;
}

}  // namespace

Result<int> ApplyCommand(const Invocation& invocation) {
  const Copy copy = TRY(invocation.FindCopy());
  const Selection selection = TRY(invocation.Select(copy));
  const UniqueFd lock = TRY(LockSettled(invocation.store, copy));
  const auto workspace = TRY(Workspace::Open(copy));
  const ApplyPlan plan = TRY(PlanApply(*workspace, selection));
  const Strings withheld = Mapped(plan.changes.withheld, &Change::path);
  const auto report = [&](size_t edits, size_t refs, const std::string& text) {
    Report(invocation, Outcome(copy, plan.conflicts, edits, refs).Texts("withheld", withheld),
           Printable(text));
  };
  TellConflicts(plan.conflicts);
  if (!plan.conflicts.empty() && !invocation.Has("skip-conflicts")) {
    PrintError({Cat("nothing was applied, because of ", Counted(plan.conflicts.size(), "conflict")),
                Cat("make those files agree with ", copy.info.project().copy(),
                    ", name other paths, or pass --skip-conflicts to keep your side of them")});
    report(0, 0, "");
    return kExitNotDone;
  }
  TellPlan(*workspace, plan, !invocation.Has("yes"));
  if (plan.IsEmpty()) {
    report(0, 0, "Nothing to apply.");
    MentionEarlierCopies(invocation, copy);
    return 0;
  }
  size_t refs = 0;
  for (const IncomingHistory& history : plan.changes.histories) {
    if (history.objects) refs += CountRefs(history.update);
  }
  const std::string what = Cat(DescribeAmount(plan.edits.size(), refs), " to ", copy.project());
  if (!invocation.Has("yes") && !TRY(Confirm(Cat("Apply ", what, "?")))) return kExitNotDone;
  for (const std::string& warning : TRY(Apply(invocation.store, *workspace, plan)))
    PrintWarning(warning);
  RecordAction("changes.apply", copy.project(),
               Cat("copy ", copy.id, ": ", DescribeAmount(plan.edits.size(), refs)));
  report(plan.edits.size(), refs,
         Cat("Applied ", what, ". `safehouse changes undo ", copy.id, "` takes that back."));
  return 0;
}

Result<int> UndoCommand(const Invocation& invocation) {
  const Copy copy = TRY(FindCopyToUndo(invocation));
  const UniqueFd lock = TRY(LockSettled(invocation.store, copy));
  const UndoPlan plan = TRY(PlanUndo(copy));
  TellConflicts(plan.conflicts);
  if (!plan.conflicts.empty() && !invocation.Has("skip-conflicts")) {
    PrintError({Cat("nothing was undone, because of ", Counted(plan.conflicts.size(), "conflict")),
                "take back your later changes to those, or pass --skip-conflicts to leave them as "
                "they are"});
    if (invocation.Has("json")) PrintLine(Outcome(copy, plan.conflicts, 0, 0).Render());
    return kExitNotDone;
  }
  size_t refs = 0;
  for (const auto& update : plan.journal.repositories()) refs += CountRefs(update);
  for (const std::string& warning : TRY(Undo(invocation.store, copy, plan))) PrintWarning(warning);
  RecordAction("changes.undo", copy.project(),
               Cat("copy ", copy.id, ": ", DescribeAmount(plan.edits.size(), refs)));
  if (plan.left_alone != 0) {
    Tell(Cat("left as it is now: ", Counted(plan.left_alone, "path"),
             " in caches and ignored files, changed since the apply"));
  }
  return Report(invocation, Outcome(copy, plan.conflicts, plan.edits.size(), refs),
                Cat("Undid ", DescribeAmount(plan.edits.size(), refs), ". Copy ", copy.id,
                    " still has the work."));
}

}  // namespace safehouse::copy
