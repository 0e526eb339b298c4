#include "cli/common/presentation.h"
#include "cli/common/query_options.h"
#include "cli/undo/helper/choice.h"
#include "cli/undo/helper/presentation.h"
#include "cli/undo/helper/transaction.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/term/command.h"
#include "lib/term/output.h"

namespace safehouse::undo {
namespace {

// The files were left as they are: there was nothing to do, a conflict, or a no.
constexpr int kExitNotDone = 1;
// The rest was done, but something that no tool can make again had not been saved.
constexpr int kExitIncomplete = 2;
constexpr size_t kMostLinesListed = 30;
constexpr std::string_view kWayFurtherBack =
    "name an earlier step with --session ID --step N; see `safehouse sessions --dir .` and "
    "`safehouse history ID`";

struct Action {
  std::string path;
  std::string_view verb;
  bool is_in_git = false;
  bool is_folder = false;
};

std::vector<Action> ActionsOf(const Plan& plan, const Selection& selection) {
  std::vector<Action> actions;
  for (const Plan::Part& part : plan.parts) {
    const auto add = [&](const v1::CopyEdit& edit, std::string_view verb) {
      const std::string path = part.PathOf(edit);
      const auto is_no_file = [](const Node& node) { return !Exists(node) || IsDirectory(node); };
      actions.push_back({path, verb, selection.changes.back().history->PathInGit(path).has_value(),
                         is_no_file(edit.before()) && is_no_file(edit.after())});
    };
    for (const copy::Edit& edit : part.edits) {
      add(edit.record,
          !Exists(edit.record.after())                                            ? "delete"
          : !Exists(edit.record.before())                                         ? "restore"
          : IsDirectory(edit.record.before()) && IsDirectory(edit.record.after()) ? "chmod"
          : plan.reversal->tree.planned().at(part.PathOf(edit.record)).is_merged  ? "merge"
                                                                                  : "revert");
    }
    for (const v1::CopyEdit& edit : part.modes) add(edit, "chmod");
  }
  return actions;
}

class UndoCommand {
 public:
  UndoCommand(const Arguments& arguments, Histories& histories, Choice choice, Plan plan)
      : arguments_(arguments),
        histories_(histories),
        choice_(std::move(choice)),
        plan_(std::move(plan)) {}

  Result<int> Run() {
    if (!arguments_.Has("json")) Print(Preview());
    for (const auto& [path, reason] : conflicts_) {
      (void)WriteAll(STDERR_FILENO, Cat(Styled(Style::kRed, "conflict: ", STDERR_FILENO),
                                        histories_.Shown(path), " (", Printable(reason), ")\n"));
    }
    if (!conflicts_.empty() && !arguments_.Has("skip-conflicts")) {
      PrintError(
          {Cat("nothing was changed, because of ", Counted(conflicts_.size(), "conflict")),
           Cat("take the later changes back first, or ",
               IsAllInConflict() ? kWayFurtherBack
                                 : "pass --skip-conflicts to leave those paths as they are")});
      Report(arguments_, Outcome(false), "");
      return kExitNotDone;
    }
    if (arguments_.Has("dry-run"))
      return Report(arguments_, Outcome(false),
                    Losses("would not be restored: ") + "Nothing was changed.");
    if (!arguments_.Has("yes")) {
      if (!arguments_.Has("json")) Print(Losses("will not be restored: "));
      if (!TRY(Confirm(is_redo_ ? "Redo it?" : "Undo it?"))) return kExitNotDone;
    }
    TRY(CarryOut(plan_, Header(), histories_.store()));
    Report(arguments_, Outcome(true), Losses("not restored: ") + Summary());
    const bool has_lost_work =
        !plan_.caveats.empty() || !std::ranges::all_of(plan_.losses, &Loss::can_be_made_again);
    return has_lost_work ? kExitIncomplete : actions_.empty() && !IsComplete() ? kExitNotDone : 0;
  }

 private:
  v1::HistoryHeader Header() const {
    const History& latest = is_redo_ ? *choice_.redone : *choice_.steps.back().history;
    v1::HistoryHeader header = latest.header;
    header.set_kind(is_redo_ ? v1::HistoryHeader::REDO : v1::HistoryHeader::UNDO);
    header.clear_reverses();
    std::map<const History*, v1::HistoryHeader::Reversal> reversals{{&latest, {}}};
    for (const auto& [history, change] : plan_.reversal->reversed)
      reversals[history].add_changes(change->record.number());
    for (auto& [history, reversal] : reversals) {
      reversal.set_history(history->header.id());
      *header.add_reverses() = std::move(reversal);
      for (const std::string& root : history->header.roots()) {
        if (!Contains(header.roots(), root)) header.add_roots(root);
      }
    }
    return header;
  }

  std::string Preview() const {
    std::string text = is_redo_ ? Cat("Taking back the undo of ",
                                      ShortTime(choice_.redone->header.started_micros()), ":\n")
                                : "";
    if (const int64_t since = SinceOf(arguments_).value_or(0))
      text += Cat("Everything since ", ShortTime(since), ":\n");
    const History* heading = nullptr;
    const size_t skipped = choice_.steps.size() - std::min(choice_.steps.size(), kMostLinesListed);
    for (const Step& step : std::span(choice_.steps).subspan(skipped)) {
      if (std::exchange(heading, step.history) != step.history) {
        text += Cat("Taking back, from session ", Printable(heading->header.id()), ":\n");
      }
      text += StepLine(step);
    }
    if (skipped != 0) text += Cat("     and ", Counted(skipped, "earlier step"), "\n");
    Strings lines;
    Strings git_names;
    const bool has_files = std::ranges::any_of(
        actions_, [](const Action& one) { return !one.is_in_git && !one.is_folder; });
    for (const Action& action : actions_) {
      if (action.is_folder && ((has_files && action.verb != "chmod") || action.is_in_git)) continue;
      if (!action.is_in_git) {
        lines.push_back(Cat(action.verb, std::string(9 - action.verb.size(), ' '),
                            histories_.Shown(action.path)));
        continue;
      }
      const std::string_view name =
          *choice_.selection.changes.back().history->PathInGit(action.path);
      const std::string shown =
          RepositoryOfObject(*choice_.selection.changes.back().history, action.path)
              ? "objects"
              : Printable(name);
      if (!IsGitScratch(name) && !name.starts_with("logs/") && !Contains(git_names, shown))
        git_names.push_back(shown);
    }
    const size_t listed =
        arguments_.Has("dry-run") ? lines.size() : std::min(lines.size(), kMostLinesListed);
    for (size_t i = 0; i < listed; ++i) text += lines[i] + "\n";
    if (listed < lines.size())
      text += Cat("and ", lines.size() - listed, " more, which --dry-run lists\n");
    if (!git_names.empty()) text += Cat("in git:  ", Elided(Join(git_names, ", "), 200), "\n");
    if (heading != nullptr && heading->header.from_snapshots()) {
      text +=
          "These were found by comparing snapshots, so your own edits of that time are among "
          "them.\n";
    }
    return text;
  }

  std::string Losses(std::string_view heading) const {
    std::string text = LossLines(heading, plan_.losses, histories_, arguments_.Has("dry-run"));
    for (const std::string& caveat : plan_.caveats)
      text += Styled(Style::kYellow, Cat(heading, caveat)) + "\n";
    return text;
  }

  bool IsComplete() const {
    return plan_.losses.empty() && plan_.caveats.empty() && conflicts_.empty();
  }

  // Then --skip-conflicts changes nothing, and repeating `undo` never gets past this step.
  bool IsAllInConflict() const { return !is_redo_ && !conflicts_.empty() && actions_.empty(); }

  std::string Summary() const {
    if (IsAllInConflict())
      return Cat("No file was changed. To go further back, ", kWayFurtherBack, ".");
    if (actions_.empty())
      return IsComplete() ? "The files were already as they had been." : "No file was changed.";
    return Cat(is_redo_ ? "Redone" : "Undone",
               IsComplete() ? "" : ", except for what is named above", ". `safehouse ",
               is_redo_ ? "undo" : "redo", "` takes that back.");
  }

  JsonObject Outcome(bool is_done) const {
    std::vector<JsonObject> files;
    size_t in_git = 0;
    for (const Action& action : actions_) {
      in_git += action.is_in_git ? 1 : 0;
      if (!action.is_in_git)
        files.emplace_back().Text("path", action.path).Text("action", action.verb);
    }
    const auto steps = Mapped(choice_.steps, [](const Step& step) {
      return JsonObject()
          .Text("session", step.history->header.id())
          .Number("step", step.record->number())
          .Text("command", step.record->command());
    });
    const auto conflicts = Mapped(conflicts_, [](const auto& conflict) {
      return JsonObject().Text("path", conflict.first).Text("reason", conflict.second);
    });
    return JsonObject()
        .Bool("done", is_done)
        .Bool("complete", IsComplete())
        .Objects("steps", steps)
        .Objects("files", files)
        .Number("git", in_git)
        .Objects("conflicts", conflicts)
        .Objects("not_restored", Mapped(plan_.losses, LossToJson))
        .Texts("warnings", plan_.caveats);
  }

  const Arguments& arguments_;
  Histories& histories_;
  const Choice choice_;
  const Plan plan_;
  const bool is_redo_ = choice_.redone != nullptr;
  const std::map<std::string, std::string>& conflicts_ = plan_.reversal->conflicts;
  const std::vector<Action> actions_ = ActionsOf(plan_, choice_.selection);
};

template <bool kIsRedo>
Result<int> RunUndo(const Arguments& arguments) {
  Histories histories = TRY(Histories::Open(/*locks=*/true));
  Choice choice = TRY(kIsRedo ? ChooseRedo(histories) : ChooseUndo(arguments, histories));
  if (!choice.why_empty.empty()) {
    PrintError({choice.why_empty, choice.fix});
    return kExitNotDone;
  }
  Plan plan = TRY(MakePlan(choice.selection));
  return UndoCommand(arguments, histories, std::move(choice), std::move(plan)).Run();
}

const CommandHandler kUndo("undo", RunUndo<false>);
const CommandHandler kRedo("redo", RunUndo<true>);

}  // namespace
}  // namespace safehouse::undo
