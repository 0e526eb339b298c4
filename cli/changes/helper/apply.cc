#include "cli/changes/helper/apply.h"

#include "cli/changes/helper/git/lfs_objects.h"
#include "cli/changes/helper/journal.h"
#include "lib/base/paths.h"

namespace safehouse::copy {
namespace {

bool IsWorthKeeping(const Change& change) {
  return IsFile(change.after()) && change.ignored_root.empty() &&
         change.after().size() <= kLargestKeptFile;
}

// From here on, the copy's version of each applied path is what both sides started from.
Result<v1::CopyBaseline> NextBaseline(Workspace& workspace, const ApplyPlan& plan,
                                      const v1::CopyJournal& journal) {
  std::map<std::string, Node> results = plan.settled;
  for (const v1::CopyEdit& edit : journal.edits()) results[edit.path()] = edit.after();
  v1::CopyBaseline next;
  for (const v1::CopyEntry& entry : workspace.baseline.entries()) {
    if (!results.contains(entry.path())) *next.add_entries() = entry;
  }
  for (const Change& change : plan.changes.files) {
    const auto result = results.find(change.path);
    if (result == results.end() || !Exists(change.after())) continue;
    v1::CopyEntry& entry = *next.add_entries() = change.now;
    entry.mutable_node()->set_modified_nanos(result->second.modified_nanos());
    if (IsWorthKeeping(change) || (IsFile(change.after()) && Contains(plan.merged, change.path))) {
      const std::string bytes = TRY(workspace.tree.Read(change.path, kLargestKeptFile));
      TRY(workspace.contents.Keep(bytes, entry));
    }
  }
  workspace.contents.Flush();
  *next.mutable_carried() = workspace.baseline.carried();
  *next.mutable_repositories() = workspace.baseline.repositories();
  if (!plan.changes.histories.empty()) next.clear_repositories();
  for (const IncomingHistory& history : plan.changes.histories) {
    *next.add_repositories() = history.repository;
  }
  return next;
}

}  // namespace

bool ApplyPlan::IsEmpty() const {
  for (const IncomingHistory& history : changes.histories) {
    if (history.HasUpdate()) return false;
    for (const RefChange& change : history.changes) {
      if (!change.destination.empty()) return false;
    }
  }
  return edits.empty() && settled.empty();
}

Result<ApplyPlan> PlanApply(const Workspace& workspace, const Selection& selection) {
  const Tree project = TRY(OpenProject(workspace.copy));
  ProjectView view(project);
  ApplyPlan plan{.changes = TRY(FindChanges(workspace, selection))};
  PlanHistories(workspace, plan.changes);
  for (const Change& change : plan.changes.files) {
    Resolution resolution = TRY(ResolveChange(workspace, view, change));
    if (resolution.is_merge) plan.merged.push_back(change.path);
    if (!resolution.conflict.empty()) {
      plan.conflicts.push_back({change.path, std::move(resolution.conflict)});
      continue;
    }
    // A deleted directory that has to stay, for what else is in it, is settled all the same.
    if (!resolution.edit || !Exists(change.after())) plan.settled[change.path] = resolution.current;
    if (!resolution.edit) continue;
    Edit& edit = plan.edits.emplace_back(std::move(*resolution.edit));
    if (IsWorthKeeping(change)) {
      edit.record.set_after_blob_id(BlobIdOf(
          edit.bytes ? *edit.bytes : TRY(workspace.tree.Read(change.path, kLargestKeptFile))));
    }
  }
  TRY(ReconcileDirectories(view, plan.edits, plan.conflicts));
  return plan;
}

Result<Strings> Apply(const Store& store, Workspace& workspace, const ApplyPlan& plan) {
  Transaction transaction{.edits = plan.edits, .source = workspace.tree};
  transaction.journal.set_generation(workspace.generation + 1);
  transaction.journal.set_contents_size(workspace.contents.size());
  for (const IncomingHistory& history : plan.changes.histories) {
    if (history.HasUpdate()) *transaction.journal.add_repositories() = history.update;
  }
  transaction.on_staged = [&](const v1::CopyJournal& journal,
                              const std::string& pending) -> Result<> {
    for (const IncomingHistory& history : plan.changes.histories) {
      if (!history.objects) continue;
      TRY(TransferLfsObjects(workspace.copy.info, history.repository));
      TRY(history.objects->Transfer());
    }
    return WriteMessage(JoinPath(pending, "baseline"), TRY(NextBaseline(workspace, plan, journal)));
  };
  return RunTransaction(store, workspace.copy, std::move(transaction));
}

}  // namespace safehouse::copy
