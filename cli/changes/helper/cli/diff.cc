#include "cli/changes/helper/cli/invocation.h"
#include "cli/changes/helper/cli/pager.h"
#include "cli/changes/helper/review/patch.h"
#include "cli/changes/helper/review/review.h"
#include "lib/base/json.h"
#include "lib/base/quoting.h"
#include "lib/term/output.h"

namespace safehouse::copy {
namespace {

struct Diff {
  const Workspace& workspace;
  const ChangeSet& changes;
  Review review;
  std::vector<FilePair> pairs;
};

std::string_view StatusOfPair(const FilePair& pair) {
  if (pair.IsRename()) return "renamed";
  if (pair.from == nullptr) return "added";
  return pair.to == nullptr ? "deleted" : "changed";
}

// A terminal is shown what the bytes are, and never obeys them.
std::string ForTerminal(const FilePatch& patch) {
  std::string text;
  for (const std::string_view line : SplitLines(patch.header)) {
    if (!line.empty() && !line.starts_with("index ")) text += Styled(Style::kBold, line) + "\n";
  }
  if (patch.is_binary) return text + "Binary content differs\n";
  for (const std::string_view line : Split(patch.body, '\n')) {
    if (line.empty()) continue;
    std::string shown = PrintableWithTabs(line);
    if (line[0] != ' ') {
      shown = Styled(line[0] == '+'   ? Style::kGreen
                     : line[0] == '-' ? Style::kRed
                                      : Style::kDim,
                     shown);
    }
    text += shown + "\n";
  }
  return text;
}

// As comments, which `git apply` passes over.
std::string RenderRemarks(const Diff& diff) {
  std::string text;
  for (const Remark& remark : RemarksOn(diff.changes, diff.review)) {
    text += Styled(remark.is_warning ? Style::kYellow : Style::kDim, "# " + remark.text) + "\n";
  }
  return text;
}

Result<> ShowPatch(const Diff& diff, Pager& pager) {
  const bool is_terminal = isatty(STDOUT_FILENO) != 0;
  pager.Write(RenderRemarks(diff));
  for (const FilePair& pair : diff.pairs) {
    const FilePatch patch = TRY(MakePatch(diff.workspace, pair));
    std::string text = is_terminal ? ForTerminal(patch) : patch.header + patch.body;
    if (!patch.why_missing.empty()) {
      text = Cat("# ", StatusOfPair(pair), ", not shown: ", Printable(pair.path()), " (",
                 patch.why_missing, ")\n");
    }
    if (!pager.Write(text)) break;
  }
  return {};
}

Result<> ShowStat(const Diff& diff, Pager& pager) {
  std::vector<Strings> rows;
  size_t insertions = 0;
  size_t deletions = 0;
  for (const FilePair& pair : diff.pairs) {
    const FilePatch patch = TRY(MakePatch(diff.workspace, pair));
    insertions += patch.insertions;
    deletions += patch.deletions;
    std::string amount = Cat(Styled(Style::kGreen, Cat("+", patch.insertions)), " ",
                             Styled(Style::kRed, Cat("-", patch.deletions)));
    if (patch.is_binary) amount = "binary";
    if (!patch.why_missing.empty()) amount = "not compared";
    const std::string origin = pair.IsRename() ? pair.from->path + " => " : "";
    rows.push_back({std::string(StatusOfPair(pair)), Printable(origin + pair.path()), amount});
  }
  pager.Write(Cat(RenderRemarks(diff), FormatColumns(rows), Counted(rows.size(), "file"),
                  " changed, ", Counted(insertions, "insertion"), ", ",
                  Counted(deletions, "deletion"), "\n"));
  return {};
}

JsonObject Line(std::string_view kind, std::string_view path) {
  return JsonObject().Text("kind", kind).Text("path", path);
}

Result<> ShowJson(const Diff& diff) {
  for (const FilePair& pair : diff.pairs) {
    const FilePatch patch = TRY(MakePatch(diff.workspace, pair));
    const bool is_link = IsLink(pair.to != nullptr ? pair.to->after() : pair.from->before());
    JsonObject line =
        Line(is_link ? "link" : "file", pair.path()).Text("status", StatusOfPair(pair));
    if (pair.IsRename()) line.Text("old_path", pair.from->path);
    if (const auto risk = diff.review.risks.find(pair.path()); risk != diff.review.risks.end()) {
      line.Text("risk", risk->second);
    }
    line.Number("insertions", patch.insertions).Number("deletions", patch.deletions);
    PrintLine(line.Bool("binary", patch.is_binary).Render());
  }
  for (const Change* change : diff.review.shown) {
    if (!IsDirectory(change->before()) && !IsDirectory(change->after())) continue;
    PrintLine(Line("directory", change->path).Text("status", StatusWord(*change)).Render());
  }
  for (const auto& [root, counts] : diff.review.folded) {
    JsonObject line = Line("ignored", root).Number("added", counts.added);
    PrintLine(line.Number("changed", counts.changed).Number("deleted", counts.deleted).Render());
  }
  for (const Change& change : diff.changes.withheld) {
    PrintLine(Line("withheld", change.path).Text("reason", change.obstacle).Render());
  }
  for (const IncomingHistory& history : diff.changes.histories) {
    for (const RefChange& change : history.changes) {
      JsonObject line = Line("ref", history.repository.worktree()).Text("name", change.name);
      line.Text("value", change.value).Text("destination", change.destination);
      PrintLine(line.Text("reason", change.remark).Texts("commits", change.commits).Render());
    }
    for (const SettingChange& change : history.tracking.settings) {
      JsonObject line = Line("setting", history.repository.worktree()).Text("name", change.key);
      PrintLine(line.Text("value", change.value).Text("reason", change.obstacle).Render());
    }
  }
  return {};
}

}  // namespace

Result<int> DiffCommand(const Invocation& invocation) {
  const Copy copy = TRY(invocation.FindCopy());
  const Selection selection = TRY(invocation.Select(copy));
  Result<UniqueFd> lock = copy.Lock(100);
  if (!lock) PrintWarning(Cat("copy ", copy.id, " is still in use, so this may not be all"));
  const auto workspace = TRY(Workspace::Open(copy));
  ChangeSet changes = TRY(FindChanges(*workspace, selection));
  if (lock) {
    PlanHistories(*workspace, changes);
    lock->Reset();
  }
  if (changes.files.empty()) MentionEarlierCopies(invocation, copy);
  Diff diff{*workspace, changes, ArrangeReview(*workspace, changes, !selection.paths.empty()), {}};
  diff.pairs = TRY(PairFiles(*workspace, diff.review.shown));
  if (invocation.Has("json")) {
    TRY(ShowJson(diff));
    return 0;
  }
  Pager pager(!invocation.Has("no-pager"));
  TRY(invocation.Has("stat") ? ShowStat(diff, pager) : ShowPatch(diff, pager));
  return 0;
}

}  // namespace safehouse::copy
