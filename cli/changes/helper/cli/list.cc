#include "cli/changes/helper/cli/invocation.h"
#include "lib/base/clock.h"
#include "lib/base/json.h"
#include "lib/base/paths.h"
#include "lib/base/process.h"
#include "lib/base/quoting.h"
#include "lib/term/output.h"

namespace safehouse::copy {
namespace {

struct Tally {
  size_t paths = 0;
  size_t ignored = 0;
  size_t refs = 0;
  size_t settings = 0;
  size_t withheld = 0;

  std::string Describe() const {
    Strings parts;
    if (paths != 0) parts.push_back(Counted(paths, "path"));
    if (ignored != 0) parts.push_back(Cat(ignored, " ignored"));
    if (refs != 0) parts.push_back(Counted(refs, "git ref"));
    if (settings != 0) parts.push_back(Counted(settings, "git setting"));
    if (withheld != 0) parts.push_back(Cat(withheld, " withheld"));
    return parts.empty() ? "none" : Join(parts, ", ");
  }
};

Result<Tally> TallyChanges(const Copy& copy) {
  const auto workspace = TRY(Workspace::Open(copy));
  const ChangeSet changes = TRY(FindChanges(*workspace, {}));
  Tally tally{.withheld = changes.withheld.size()};
  for (const Change& change : changes.files)
    ++(change.ignored_root.empty() ? tally.paths : tally.ignored);
  for (const IncomingHistory& history : changes.histories) {
    tally.refs += history.changes.size();
    tally.settings += history.tracking.settings.size();
  }
  return tally;
}

std::string_view StateOf(const Copy& copy, const Result<Tally>& tally) {
  if (copy.IsInUse()) return "running";
  if (!tally) return "damaged";
  if (tally->paths + tally->ignored + tally->refs + tally->settings + tally->withheld != 0) {
    return "unapplied";
  }
  return copy.Generation() == 0 ? "unchanged" : "applied";
}

JsonObject ToJson(const Copy& copy, std::string_view state, const Tally& tally) {
  return JsonObject()
      .Text("id", copy.id)
      .Text("state", state)
      .Text("workdir", copy.project())
      .Text("copy", copy.info.project().copy())
      .Texts("command", copy.info.command())
      .Texts("sessions", copy.info.sessions())
      .Text("started", FormatTimestamp(copy.info.created_micros()))
      .Text("last_run", FormatTimestamp(copy.info.used_micros()))
      .Number("changes", tally.paths)
      .Number("ignored", tally.ignored)
      .Number("refs", tally.refs)
      .Number("settings", tally.settings)
      .Number("withheld", tally.withheld);
}

}  // namespace

void MentionEarlierCopies(const Invocation& invocation, const Copy& copy) {
  if (!invocation.operands.empty()) return;
  for (const Copy& other : invocation.store.List()) {
    if (other.project() != copy.project() || other.id == copy.id ||
        StateOf(other, TallyChanges(other)) != "unapplied") {
      continue;
    }
    return PrintWarning(
        Cat("the latest copy has no changed files, but copy ", other.id, " holds work"),
        Cat("safehouse changes diff ", other.id));
  }
}

Result<int> ListCommand(const Invocation& invocation) {
  std::vector<Error> damaged;
  std::vector<Strings> rows{{"ID", "STATE", "CHANGES", "LAST RUN (UTC)", "PROJECT", "COMMAND"}};
  const std::vector<Copy> copies = invocation.operands.empty()
                                       ? invocation.store.List(&damaged)
                                       : std::vector<Copy>{TRY(invocation.FindCopy())};
  for (const Copy& copy : copies) {
    const Result<Tally> tally = TallyChanges(copy);
    if (!tally) damaged.push_back(tally.error());
    const std::string_view state = StateOf(copy, tally);
    if (invocation.Has("json")) PrintLine(ToJson(copy, state, tally.value_or(Tally())).Render());
    const auto& command = copy.info.command();
    rows.push_back({copy.id, std::string(state), tally ? tally->Describe() : "unknown",
                    FormatTimestamp(copy.info.used_micros()).substr(0, 16).replace(10, 1, " "),
                    Printable(AbbreviateHome(copy.project(), NormalizePath(GetVariable("HOME")))),
                    Printable(command.empty() ? "" : BaseName(command[0]))});
  }
  for (const Error& error : damaged) PrintWarning(error.cause, error.fix);
  if (invocation.Has("json")) return 0;
  Print(copies.empty() ? "No copies. `safehouse run --copy -- COMMAND` makes one.\n"
                       : FormatColumns(rows));
  return 0;
}

Result<int> DiscardCommand(const Invocation& invocation) {
  const Copy copy = TRY(invocation.FindCopy());
  const UniqueFd lock = TRY(copy.Lock());
  // Half an apply can be taken back only with its journal.
  if (FileType(copy.Path("pending/moving")) != 0 && OpenProject(copy)) {
    return Fail(Cat("copy ", copy.id, " has an interrupted apply that could not be rolled back"),
                "mend what the warning names, and try again");
  }
  if (!invocation.Has("yes")) {
    const Result<Tally> tally = TallyChanges(copy);
    const std::string question =
        Cat("Discard copy ", copy.id, " of ", copy.project(),
            "? Unapplied changes: ", tally ? tally->Describe() : "unknown",
            copy.Generation() == 0 ? "." : ". What was applied can then no longer be undone.");
    if (!TRY(Confirm(question))) return 1;
  }
  TRY(invocation.store.Remove(copy));
  return Report(invocation, JsonObject().Text("id", copy.id).Bool("discarded", true),
                Cat("Discarded copy ", copy.id, "."));
}

}  // namespace safehouse::copy
