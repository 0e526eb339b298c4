#include "cli/changes/helper/review/patch.h"
#include "cli/common/presentation.h"
#include "cli/undo/helper/choice.h"
#include "cli/undo/helper/presentation.h"
#include "lib/base/clock.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/term/command.h"
#include "lib/term/output.h"

namespace safehouse::undo {
namespace {

using Kind = NetChange::Kind;

constexpr size_t kLargestShownFile = 8 * kMebibyte;

std::string_view NameOfKind(Kind kind) {
  return kind == Kind::kCreated   ? "created"
         : kind == Kind::kDeleted ? "deleted"
         : kind == Kind::kRenamed ? "renamed"
                                  : "changed";
}

std::vector<Loss> LossesOf(const Step& step) {
  std::vector<Loss> losses;
  for (const auto* nets : {&step.effects.files, &step.effects.git}) {
    for (const NetChange& net : *nets) {
      if (auto loss = LossIn(*step.history, *net.first)) losses.push_back(std::move(*loss));
    }
  }
  for (const RecordedChange* gap : step.effects.gaps)
    losses.push_back(*LossIn(*step.history, *gap));
  return losses;
}

// Finds the bytes of versions. Those of a new file are saved only when something replaces it.
class VersionReader {
 public:
  explicit VersionReader(Histories& histories) : histories_(histories) {}

  Result<std::string> Read(const History& history, const std::string& path,
                           const v1::HistoryVersion& version) {
    if (!IsFile(version.node())) return version.node().link_target();
    if (version.saved() != 0) return history.ReadSaved(version, kLargestShownFile);
    const auto matches = [&](const Result<std::string>& bytes) {
      return bytes && StableDigest(*bytes) == version.digest();
    };
    // The digest also keeps out what a link in the file's place leads to.
    if (auto bytes = ReadFile(path, kLargestShownFile); matches(bytes)) return bytes;
    TRY(ListSaved(history));
    for (auto [saved, end] = saved_.equal_range(path); saved != end; ++saved) {
      if (auto bytes = saved->second.first->ReadSaved(*saved->second.second, kLargestShownFile);
          matches(bytes))
        return bytes;
    }
    return Fail("it was not saved");
  }

 private:
  Result<> ListSaved(const History& history) {
    if (std::exchange(is_listed_, true)) return {};
    for (const HistoryFolder& folder : histories_.all()) {
      if (folder.header.workdir() != history.header.workdir() ||
          folder.changed_micros + kMicrosPerSecond < history.header.started_micros())
        continue;
      for (const RecordedChange& change : TRY(histories_.Read(folder))->changes) {
        saved_.emplace(change.record.path(), std::pair(&folder, &change.record.before()));
      }
    }
    return {};
  }

  Histories& histories_;
  std::multimap<std::string, std::pair<const HistoryFolder*, const v1::HistoryVersion*>> saved_;
  bool is_listed_ = false;
};

std::string PatchOf(const Step& step, VersionReader& reader) {
  const History& history = *step.history;
  const auto name = [&](const std::string& path) {
    const std::string& workdir = history.header.workdir();
    return std::string(!workdir.empty() && IsWithin(path, workdir) ? RelativeTo(path, workdir)
                                                                   : path.substr(1));
  };
  std::string text;
  for (const NetChange& net : step.effects.files) {
    const std::string old_name = copy::QuoteForPatch("a/" + name(net.path));
    const std::string& destination = net.first->record.destination();
    const std::string new_name =
        copy::QuoteForPatch("b/" + name(destination.empty() ? net.path : destination));
    text += Cat("diff --git ", old_name, " ", new_name, "\n");
    if (net.kind == Kind::kRenamed) {
      text += Cat("rename from ", copy::QuoteForPatch(name(net.path)), "\nrename to ",
                  copy::QuoteForPatch(name(destination)), "\n");
      continue;
    }
    const v1::HistoryVersion& before = net.first->record.before();
    const v1::HistoryVersion after = net.last->after.value_or(before);
    const std::string_view old_mode = copy::GitModeOf(before.node());
    const std::string_view new_mode = copy::GitModeOf(after.node());
    if (net.kind == Kind::kCreated) text += Cat("new file mode ", new_mode, "\n");
    if (net.kind == Kind::kDeleted) text += Cat("deleted file mode ", old_mode, "\n");
    if (net.kind == Kind::kChanged && old_mode != new_mode)
      text += Cat("old mode ", old_mode, "\nnew mode ", new_mode, "\n");
    if (net.first == net.last && net.first->record.kind() == v1::HistoryChange::MODE) continue;
    const Result<std::string> old_bytes = reader.Read(history, net.path, before);
    const Result<std::string> new_bytes = reader.Read(history, net.path, after);
    copy::FilePatch patch;
    if (!old_bytes || !new_bytes || !net.last->after) {
      text += "Its content is too large to show, was not saved, or is still being written.\n";
    } else if (*old_bytes != *new_bytes && copy::AddPatchBody(*old_bytes, *new_bytes, patch)) {
      text += patch.is_binary
                  ? Cat("Binary files ", old_name, " and ", new_name, " differ\n")
                  : Cat("--- ", net.kind == Kind::kCreated ? "/dev/null" : old_name, "\n+++ ",
                        net.kind == Kind::kDeleted ? "/dev/null" : new_name, "\n", patch.body);
    }
  }
  return text;
}

JsonObject StepToJson(const Step& step, bool with_files) {
  const Effects& effects = step.effects;
  JsonObject json;
  json.Text("session", step.history->header.id())
      .Number("step", step.record->number())
      .Text("time", FormatTimestamp(step.record->time_micros()))
      .Text("command", step.record->command())
      .Bool("own_edits", step.record->is_own_edits());
  for (const Kind kind : {Kind::kCreated, Kind::kChanged, Kind::kDeleted, Kind::kRenamed})
    json.Number(NameOfKind(kind), effects.Count(kind));
  json.Number("git", effects.git.size())
      .Bool("undone", step.IsUndone())
      .Objects("not_saved", Mapped(LossesOf(step), LossToJson));
  if (!with_files) return json;
  return json.Objects(
      "files", Mapped(effects.files, [](const NetChange& net) {
        JsonObject file = JsonObject().Text("path", net.path).Text("change", NameOfKind(net.kind));
        return net.kind == Kind::kRenamed ? file.Text("to", net.first->record.destination()) : file;
      }));
}

std::string FileLines(const Step& step, const Histories& histories) {
  std::string text;
  for (const auto* nets : {&step.effects.files, &step.effects.folders, &step.effects.git}) {
    for (const NetChange& net : *nets) {
      if (RepositoryOfObject(*step.history, net.path)) continue;
      text +=
          Cat("       ", NameOfKind(net.kind), "  ", histories.Shown(net.path),
              nets == &step.effects.folders ? "/" : "",
              net.kind == Kind::kRenamed ? " to " + histories.Shown(net.first->record.destination())
                                         : "",
              "\n");
    }
  }
  return text;
}

Result<int> RunHistory(const Arguments& arguments) {
  Histories histories = TRY(Histories::Open(/*locks=*/false));
  const bool is_json = arguments.Has("json");
  std::string id;
  const History* history = arguments.operands.empty() ? TRY(histories.LatestWithSteps()) : nullptr;
  if (history == nullptr)
    history =
        TRY(histories.FindSession(arguments.operands.empty() ? "last" : arguments.operands[0], id));
  if (history == nullptr) {
    PrintWarning(arguments.operands.empty()
                     ? Cat("nothing is saved for any session in ", histories.place())
                     : WhyNoHistory(id));
    return 0;
  }
  const std::vector<Step> steps = StepsOf(*history);
  const std::set<uint32_t> numbers = TRY(StepNumbersOf(arguments, steps));
  if (!is_json) {
    const std::string& workdir = history->header.workdir();
    PrintLine(Styled(Style::kBold, Cat("session ", Printable(history->header.id()),
                                       workdir.empty() || workdir == histories.place()
                                           ? ""
                                           : " in " + histories.Shown(workdir),
                                       history->is_running ? ", still running" : "")));
    if (steps.empty()) PrintLine("  It has changed no file.");
  }
  VersionReader reader(histories);
  for (const Step& step : steps) {
    if (!numbers.empty() && !numbers.contains(step.record->number())) continue;
    const std::string patch = arguments.Has("diff") ? PatchOf(step, reader) : "";
    if (is_json) {
      JsonObject json = StepToJson(step, arguments.Has("files"));
      PrintLine((arguments.Has("diff") ? json.Text("diff", patch) : json).Render());
      continue;
    }
    Print(StepLine(step) + (arguments.Has("files") ? FileLines(step, histories) : "") +
          LossLines("       not saved: ", LossesOf(step), histories, arguments.Has("files")));
    Print(TerminalWidth() == 0 ? patch : Join(Mapped(Split(patch, '\n'), PrintableWithTabs), "\n"));
  }
  for (const std::string& caveat : CaveatsOf(*history)) PrintWarning(caveat);
  return 0;
}

const CommandHandler kHistory("history", RunHistory);

}  // namespace
}  // namespace safehouse::undo
