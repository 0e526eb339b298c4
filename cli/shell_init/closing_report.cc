#include "cli/shell_init/closing_report.h"

#include "cli/common/presentation.h"
#include "cli/common/session_calls.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/history/effects.h"
#include "lib/ipc/warden_control.h"
#include "lib/policy/risky_files.h"
#include "lib/term/output.h"
#include "lib/tree/tree.h"
#include "sandbox/guard/git_protocol.h"

namespace safehouse {
namespace {

constexpr size_t kMostNames = 3;
constexpr size_t kWidestName = 40;
constexpr uint32_t kDenialsSearched = 200;

std::string FewOf(const Strings& names) {
  Strings shown;
  for (const std::string& name : std::span(names).first(std::min(names.size(), kMostNames))) {
    shown.push_back(Elided(Printable(name), kWidestName));
  }
  return Join(shown, ", ") +
         (names.size() > kMostNames ? Cat(" and ", names.size() - kMostNames, " more") : "");
}

// What is still in force of a session's changes.
struct Changes {
  std::string summary;
  Strings written;  // absolute paths
  Strings pushed;
  bool can_be_undone = false;
};

// Git notes a push in the reflog of the branch's remote twin.
std::optional<std::string> BranchPushedBy(const History& history, const std::string& path) {
  constexpr std::string_view kLogs = "logs/refs/remotes/";
  const std::string_view in_git = history.PathInGit(path).value_or("");
  if (!in_git.starts_with(kLogs) || !ReadFile(path).value_or("").ends_with("\tupdate by push\n"))
    return std::nullopt;
  return std::string(in_git.substr(kLogs.size()));
}

Result<Changes> ReadChanges(const std::string& state_directory, const std::string& session) {
  v1::ControlRequest update;
  update.set_update_history(true);
  // One that does not answer has ended, and has written all that it had.
  (void)AskWarden(state_directory, session, update);
  const std::string store = HistoryStore(state_directory);
  const Result<HistoryFolder> folder = OpenHistory(JoinPath(store, session));
  if (!folder) return Changes();
  const History history = TRY(ReadHistory(*folder, ListHistories(store)));
  Changes changes;
  std::vector<const RecordedChange*> in_force;
  for (const RecordedChange& change : history.changes) {
    if (!change.is_undone) in_force.push_back(&change);
    const auto branch = BranchPushedBy(history, change.record.path());
    if (branch && !Contains(changes.pushed, *branch)) changes.pushed.push_back(*branch);
  }
  Effects effects = SumUp(history, in_force);
  // Every `git status` rewrites the index.
  std::erase_if(effects.git, [](const NetChange& net) { return BaseName(net.path) == "index"; });
  Strings parts = SplitList(effects.Describe(), '\n');
  changes.can_be_undone = !parts.empty();
  Strings unsaved;
  for (const RecordedChange* gap : effects.gaps) {
    if (gap->record.kind() != v1::HistoryChange::CACHE)
      unsaved.emplace_back(BaseName(gap->record.path()));
  }
  for (const NetChange& net : effects.files) {
    if (net.first->record.before().why_unsaved() != 0) unsaved.emplace_back(BaseName(net.path));
    if (net.kind != NetChange::Kind::kDeleted)
      changes.written.push_back(net.first->IsMove() ? net.first->record.destination() : net.path);
  }
  if (!unsaved.empty()) parts.push_back(Cat("changed and not saved: ", FewOf(unsaved)));
  if (!history.is_whole) parts.emplace_back("some changes were not recorded");
  changes.summary = Join(parts, "; ");
  return changes;
}

// `noted` are the pushes that git itself has noted, which are all that is known without a broker.
std::string PushedAndSigned(const v1::SessionDetails& details, const Strings& noted) {
  std::map<std::string, std::map<std::string, std::string>> pushed;  // ids, by repository and ref
  size_t signatures = 0;
  for (const v1::Event& event : details.details()) {
    signatures += event.has_signature() ? 1U : 0U;
    for (const v1::RefUpdate& update : event.push().updates()) {
      if (update.outcome() == "ok")
        pushed[event.push().repository()][update.ref()] = update.new_id();
    }
  }
  Strings parts = Mapped(pushed, [](const auto& repository) {
    const Strings refs = Mapped(repository.second, [](const auto& ref) {
      return Cat(ref.first.substr(ref.first.find('/', 5) + 1),
                 IsNullId(ref.second) ? " (deleted)" : " at " + ref.second.substr(0, 7));
    });
    return Cat("pushed ", FewOf(refs), " to ", Printable(repository.first));
  });
  if (parts.empty() && !noted.empty()) parts.push_back("pushed " + FewOf(noted));
  if (signatures != 0) parts.push_back("made " + Counted(signatures, "signature"));
  return Join(parts, "; ");
}

}  // namespace

Result<std::string> ClosingReport(DaemonClient& daemon, const std::string& session) {
  const Locations locations = TRY(FindLocations());
  const Changes changes = TRY(ReadChanges(locations.state_directory, session));
  const auto details =
      TRY(daemon.Call<v1::SessionDetails>("safehouse.v1.Sessions/Show", ReferTo(session)));
  const v1::SessionSummary& summary = details.summary();
  v1::DenialQuery query;
  query.set_session(session);
  query.set_limit(kDenialsSearched);
  const v1::DenialBatch denials = TRY(FetchDenials(daemon, query));

  const std::string& workdir = summary.started().workdir();
  const auto add = [&](Strings& names, const std::string& path) {
    const bool is_inside =
        !workdir.empty() && path.starts_with('/') && IsStrictlyWithin(path, workdir);
    std::string name =
        is_inside ? std::string(RelativeTo(path, workdir)) : AbbreviateHome(path, locations.home);
    if (names.size() < kDenialsSearched && !Contains(names, name)) names.push_back(std::move(name));
  };
  Strings running_outside;
  Strings refused;
  for (const v1::FoldedDenial& folded : denials.denials()) {
    if (folded.denial().trial()) continue;
    const bool is_push = folded.denial().target().starts_with("push to ");
    add(folded.denial().reported_change() ? running_outside : refused,
        is_push ? "a push: " + folded.denial().rule() : folded.denial().target());
  }
  for (const std::string& path : changes.written) {
    const bool is_inside = !workdir.empty() && IsWithin(path, workdir);
    if (!WhyItRunsOutside(is_inside ? RelativeTo(path, workdir) : BaseName(path)).empty())
      add(running_outside, path);
  }

  const v1::SessionSummary::Listed& listed = summary.listed();
  Strings counts;
  if (listed.refusals() > 0) counts.push_back(Counted(listed.refusals(), "denial"));
  if (listed.changes() > 0) counts.push_back(Counted(listed.changes(), "change") + " to review");
  Strings lines;
  if (!changes.summary.empty()) lines.push_back(changes.summary);
  if (!running_outside.empty())
    lines.push_back("these run outside the sandbox: " + FewOf(running_outside));
  if (std::string done = PushedAndSigned(details, changes.pushed); !done.empty())
    lines.push_back(std::move(done));
  // Only where it leaves room for the last two.
  if (!refused.empty() && lines.size() < 3) lines.push_back("refused: " + FewOf(refused));
  if (!counts.empty()) {
    lines.push_back(Cat(listed.more() ? "over " : "", Join(counts, " and "),
                        "; see `safehouse denials --session ", session, "`"));
  }
  if (changes.can_be_undone) {
    lines.push_back(Cat("review with `safehouse history ", session,
                        "`; take it back with `safehouse undo --all --session ", session, "`"));
  }
  return Join(Mapped(lines, [](const std::string& line) { return "safehouse: " + line; }), "\n");
}

}  // namespace safehouse
