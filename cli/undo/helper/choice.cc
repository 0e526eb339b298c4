#include "cli/undo/helper/choice.h"

#include "cli/common/query_options.h"
#include "lib/base/clock.h"
#include "lib/base/paths.h"

namespace safehouse::undo {
namespace {

// The path need not exist any more. A link that it ends in is the thing meant.
std::string AsRecorded(const std::string& operand, const std::string& place) {
  std::string path = NormalizePath(operand, place);
  for (std::string_view above = ParentOf(path); above != "/"; above = ParentOf(above)) {
    if (const auto real = RealPath(std::string(above)))
      return JoinPath(*real, RelativeTo(path, above));
  }
  return path;
}

class UndoChooser {
 public:
  UndoChooser(const Arguments& arguments, Histories& histories)
      : arguments_(arguments), histories_(histories) {}

  Result<Choice> Choose() {
    if (int{arguments_.Has("step")} + int{arguments_.Has("since")} + int{arguments_.Has("all")} >
        1) {
      return Fail("--step, --since and --all exclude one another", "give one of them");
    }
    since_micros_ = TRY(SinceOf(arguments_));
    for (const std::string& operand : arguments_.operands) {
      if (operand.empty()) return Fail("a path is empty", "name a file or a folder");
      choice_.selection.paths.push_back(AsRecorded(operand, histories_.place()));
    }
    std::vector<const HistoryFolder*> folders =
        histories_.OfThisProject(v1::HistoryHeader::SESSION);
    if (const auto reference = arguments_.Last("session")) {
      std::string id;
      const History* history = TRY(histories_.FindSession(*reference, id));
      if (history == nullptr) return Choice{.why_empty = WhyNoHistory(id)};
      folders = {history};
    } else if (folders.empty()) {
      return Choice{.why_empty = Cat("no session has changed a file in ", histories_.place(),
                                     "; go to its project, or name it with --session")};
    } else if (arguments_.Has("all") || arguments_.Has("step")) {
      const History* latest = TRY(histories_.LatestWithSteps());
      folders = latest == nullptr ? decltype(folders)() : decltype(folders){latest};
    }
    TRY(arguments_.Has("all") || arguments_.Has("step") || arguments_.Has("since")
            ? TakeRange(folders)
            : TakeLatestStep(folders));
    auto& changes = choice_.selection.changes;
    std::ranges::stable_sort(changes, {}, [&](const Selection::Change& one) {
      // Within one session the order is known even if the clock has been set back.
      return folders.size() == 1 ? static_cast<int64_t>(one.change->record.number())
                                 : one.change->record.time_micros();
    });
    choice_.selection.FollowRenames();
    if (choice_.steps.empty()) {
      changes.clear();
      choice_.why_empty =
          arguments_.operands.empty()
              ? "nothing is left to undo there; see `safehouse history`"
              : "no change to that path is left to undo; see `safehouse history --files`, or "
                "did you mean --step or --session?";
      if (arguments_.Has("all") && arguments_.operands.empty()) {
        choice_.fix =
            "--all means one session; for another that `safehouse sessions --dir .` lists, add "
            "--session ID";
      }
    } else if (!arguments_.Has("session") && !arguments_.Has("since")) {
      // Or older work would be taken back in place of the accident.
      if (const std::string id =
              histories_.UnsavedSessionSince(choice_.steps.back().record->time_micros());
          !id.empty()) {
        return Choice{.why_empty = Cat("a later session here, ", id,
                                       ", ran with undo off; for an earlier one, pass --session ",
                                       choice_.steps.back().history->header.id())};
      }
    }
    return std::move(choice_);
  }

 private:
  bool IsWanted(const RecordedChange* change) const {
    const auto touches = [&](const std::string& path) {
      const auto is_inside = [&](const std::string& wanted) { return IsWithin(wanted, path); };
      return !path.empty() && (choice_.selection.Includes(path) ||
                               ((change->IsMove() || change->IsGap()) &&
                                std::ranges::any_of(choice_.selection.paths, is_inside)));
    };
    return !change->is_undone && change->record.time_micros() >= since_micros_ &&
           (touches(change->record.path()) || touches(change->record.destination()));
  }

  bool IsWanted(const Step& step) const {
    return !step.IsUndone() &&
           std::ranges::any_of(step.changes, [&](const auto* change) { return IsWanted(change); });
  }

  void Take(const History& history, const RecordedChange& change) {
    if (!change.is_undone && change.record.time_micros() >= since_micros_) {
      choice_.selection.changes.push_back({&history, &change});
    }
  }

  Result<> TakeRange(const std::vector<const HistoryFolder*>& folders) {
    for (const HistoryFolder* folder : folders) {
      // The log's time moves in ticks.
      if (folder->changed_micros + kMicrosPerSecond < since_micros_) continue;
      const History& history = *TRY(histories_.Read(*folder));
      std::vector<Step> steps = StepsOf(history);
      const std::set<uint32_t> numbers = TRY(StepNumbersOf(arguments_, steps));
      const auto is_named = [&](uint32_t number) {
        return numbers.empty() || numbers.contains(number);
      };
      for (const RecordedChange& change : history.changes) {
        if (is_named(change.record.step())) Take(history, change);
      }
      for (Step& step : steps) {
        if (is_named(step.record->number()) && IsWanted(step))
          choice_.steps.push_back(std::move(step));
      }
    }
    std::ranges::stable_sort(choice_.steps, {},
                             [](const Step& step) { return step.record->time_micros(); });
    return {};
  }

  // Two agents' steps may alternate, so the sessions are searched until none can have a later one.
  Result<> TakeLatestStep(const std::vector<const HistoryFolder*>& folders) {
    std::optional<Step> latest;
    for (const HistoryFolder* folder : folders) {
      if (latest && folder->changed_micros + kMicrosPerSecond < latest->record->time_micros())
        break;
      for (Step& step : StepsOf(*TRY(histories_.Read(*folder)))) {
        const bool is_later = !latest || latest->history == step.history ||
                              step.record->time_micros() > latest->record->time_micros();
        if (is_later && IsWanted(step)) latest = std::move(step);
      }
    }
    if (!latest) return {};
    for (const RecordedChange* change : latest->changes) Take(*latest->history, *change);
    choice_.steps.push_back(std::move(*latest));
    return {};
  }

  const Arguments& arguments_;
  Histories& histories_;
  int64_t since_micros_ = 0;
  Choice choice_;
};

}  // namespace

Result<Choice> ChooseUndo(const Arguments& arguments, Histories& histories) {
  return UndoChooser(arguments, histories).Choose();
}

Result<Choice> ChooseRedo(Histories& histories) {
  auto undos = histories.OfThisProject(v1::HistoryHeader::UNDO);
  std::erase_if(undos, [&](const HistoryFolder* undo) { return IsRedone(*undo, histories.all()); });
  if (undos.empty())
    return Choice{.why_empty = Cat("there is nothing to redo in ", histories.place())};
  const History* undo = TRY(histories.Read(**std::ranges::max_element(
      undos, {}, [](const HistoryFolder* one) { return one->header.started_micros(); })));
  Choice choice{.redone = undo};
  for (const RecordedChange& change : undo->changes)
    choice.selection.changes.push_back({undo, &change});
  return choice;
}

Result<std::set<uint32_t>> StepNumbersOf(const Arguments& arguments,
                                         const std::vector<Step>& steps) {
  std::set<uint32_t> numbers;
  for (const std::string& given : arguments.All("step")) {
    for (const std::string_view text : Split(given, ',')) {
      const auto step =
          std::ranges::find(steps, ParseInteger(text).value_or(0),
                            [](const Step& one) { return int64_t{one.record->number()}; });
      if (step == steps.end()) {
        return Fail(Cat("the session has no step `", text, "`"),
                    "`safehouse history` lists their numbers");
      }
      numbers.insert(step->record->number());
    }
  }
  return numbers;
}

std::string WhyNoHistory(const std::string& session) {
  return Cat("nothing is saved for session ", session,
             ": it changed no file, ran with undo off or on a full disk, or is too old");
}

}  // namespace safehouse::undo
