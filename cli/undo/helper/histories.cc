#include "cli/undo/helper/histories.h"

#include <cstring>

#include "cli/common/session_calls.h"
#include "cli/undo/helper/git_index.h"
#include "cli/undo/helper/transaction.h"
#include "lib/base/diagnostics.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/ipc/spool.h"
#include "lib/ipc/warden_control.h"

namespace safehouse::undo {
namespace {

// A snapshot of a large project takes this long to compare.
constexpr int kPatienceSeconds = 60;

void UpdateRunningSessions(const std::string& state_directory) {
  v1::ControlRequest request;
  request.set_update_history(true);
  constexpr std::string_view kSuffix = ".sock";
  for (const DirectoryEntry& entry :
       ListDirectory(SessionsDirectory(state_directory)).value_or(std::vector<DirectoryEntry>())) {
    if (!entry.name.ends_with(kSuffix)) continue;
    // One that does not answer has just ended, and has written all that it had.
    (void)AskWarden(state_directory, entry.name.substr(0, entry.name.size() - kSuffix.size()),
                    request, kPatienceSeconds);
  }
}

bool OnlyRefreshesIndex(const History& history, const NetChange& net) {
  if (!IsGitIndex(history, net.path) || !net.last->after) return false;
  const auto before = history.ReadSaved(net.first->record.before(), kLargestMerge);
  const auto after = history.ReadSaved(*net.last->after, kLargestMerge);
  return before && after && HaveSameEntries(*before, *after);
}

std::string WhyUnsaved(int code) {
  if (code == EFBIG) return "it was too large to save";
  if (code == ENOSPC || code == EDQUOT) return "the disk was too full to save it";
  return Cat("it could not be saved: ", std::strerror(code));
}

}  // namespace

bool Step::IsUndone() const {
  const auto is_undone = [](const NetChange& net) { return net.first->is_undone; };
  const bool has_only_gaps = effects.Describe().empty();
  return std::ranges::all_of(effects.files, is_undone) &&
         std::ranges::all_of(effects.git, is_undone) &&
         (!effects.files.empty() || std::ranges::all_of(effects.folders, is_undone)) &&
         (!has_only_gaps || std::ranges::all_of(effects.gaps, &RecordedChange::is_undone));
}

std::string Step::Title() const {
  if (record->command().empty())
    return history->header.from_snapshots() ? "changes found" : "a command";
  const std::string command = Printable(record->command());
  return record->is_own_edits() ? Cat("edits by ", command) : Cat("`", command, "`");
}

Result<Histories> Histories::Open(bool locks) {
  if (!GetVariable("SAFEHOUSE_SESSION").empty()) {
    return Fail("a session cannot reach what is saved for undo", "run this outside the session");
  }
  Histories histories;
  histories.locations_ = TRY(FindLocations());
  const std::string& state = histories.locations_.state_directory;
  histories.place_ = RealPath(".").value_or("/");
  UpdateRunningSessions(state);
  histories.store_ = RealPath(HistoryStore(state)).value_or(HistoryStore(state));
  Result<UniqueFd> lock = LockHistoryFolder(histories.store_);
  if (!lock && locks && lock.error().system_code == EWOULDBLOCK) {
    return Fail("another undo or redo is under way", "let it finish, or answer its question");
  }
  if (lock) {
    for (const std::string& warning : TRY(RecoverUndo(histories.store_))) PrintWarning(warning);
    RemoveExpiredHistories(histories.store_);
    if (locks) histories.lock_ = std::move(*lock);
  }
  histories.all_ = ListHistories(histories.store_);
  return histories;
}

std::vector<const HistoryFolder*> Histories::OfThisProject(v1::HistoryHeader::Kind kind) const {
  const std::string repository = ReferTo("last").project();
  std::vector<const HistoryFolder*> found;
  for (const HistoryFolder& folder : all_) {
    const auto holds_us = [&](const std::string& root) { return IsWithin(place_, root); };
    const std::string& workdir = folder.header.workdir();
    if (folder.header.kind() == kind &&
        (std::ranges::any_of(folder.header.roots(), holds_us) ||
         (!repository.empty() && !workdir.empty() && IsWithin(workdir, repository)))) {
      found.push_back(&folder);
    }
  }
  return found;
}

Result<const History*> Histories::Read(const HistoryFolder& folder) {
  const auto known = std::ranges::find(read_, folder.path, &History::path);
  return known != read_.end() ? &*known : &read_.emplace_back(TRY(ReadHistory(folder, all_)));
}

Result<const History*> Histories::FindSession(const std::string& reference, std::string& id) {
  if (reference.empty() || !IsValidUtf8(reference)) {
    return Fail("that is no session's id", "write `last`, or see `safehouse sessions`");
  }
  const auto find = [&] {
    return std::ranges::find_if(all_, [&](const HistoryFolder& folder) {
      return folder.header.id() == id && folder.header.kind() == v1::HistoryHeader::SESSION;
    });
  };
  // A whole id needs no daemon, and outlasts the audit log.
  id = reference;
  if (find() == all_.end()) {
    DaemonClient daemon = TRY(DaemonClient::Connect(locations_));
    id = TRY(daemon.Call<v1::SessionRef>("safehouse.v1.Sessions/Find", ReferTo(reference))).id();
  }
  return find() == all_.end() ? nullptr : Read(*find());
}

Result<const History*> Histories::LatestWithSteps() {
  for (const HistoryFolder* folder : OfThisProject(v1::HistoryHeader::SESSION)) {
    const History* history = TRY(Read(*folder));
    if (!StepsOf(*history).empty() || !history->is_whole) return history;
  }
  return nullptr;
}

std::string Histories::UnsavedSessionSince(int64_t micros) const {
  Result<DaemonClient> daemon = DaemonClient::Connect(locations_);
  if (!daemon) return "";
  v1::ListSessionsRequest request;
  request.set_since_micros(micros);
  request.set_directory(ReferTo("last").project().empty() ? place_ : ReferTo("last").project());
  const auto list = daemon->Call<v1::SessionList>("safehouse.v1.Sessions/List", request)
                        .value_or(v1::SessionList());
  for (const v1::SessionSummary& session : list.sessions()) {
    const std::string& id = session.started().id();
    if (session.started().has_undo() || session.started_micros() < micros) continue;
    // One that worked on a copy saved nothing either, and changed nothing here.
    const auto details =
        daemon->Call<v1::SessionDetails>("safehouse.v1.Sessions/Show", ReferTo(id));
    if (details && !details->policy().undo().enabled()) return id;
  }
  return "";
}

std::string Histories::Shown(const std::string& path) const {
  if (path == place_) return ".";
  return Printable(IsWithin(path, place_) && place_ != "/" ? std::string(RelativeTo(path, place_))
                                                           : AbbreviateHome(path, locations_.home));
}

std::vector<Step> StepsOf(const History& history) {
  std::map<uint32_t, Step> by_number;
  for (const RecordedChange& change : history.changes) {
    const uint32_t number = change.record.step();
    by_number.try_emplace(number, Step{&history, &history.steps.at(number)})
        .first->second.changes.push_back(&change);
  }
  std::vector<Step> steps;
  for (auto& [number, step] : by_number) {
    Effects& effects = step.effects = SumUp(history, step.changes);
    std::erase_if(effects.git,
                  [&](const NetChange& net) { return OnlyRefreshesIndex(history, net); });
    const auto matters = [](const RecordedChange* gap) {
      return gap->record.kind() != v1::HistoryChange::CACHE;
    };
    if (!effects.Describe().empty() || std::ranges::any_of(effects.gaps, matters)) {
      steps.push_back(std::move(step));
    }
  }
  return steps;
}

std::optional<Loss> LossIn(const History& history, const RecordedChange& change) {
  const v1::HistoryChange& record = change.record;
  const std::string& path = change.IsMove() ? record.destination() : record.path();
  if (record.kind() == v1::HistoryChange::LEFT_OUT) {
    return Loss{path, "dependencies and build output are not saved; install or build again", true};
  }
  if (record.kind() == v1::HistoryChange::CACHE) return Loss{path, "caches are not saved", true};
  if (change.IsGap()) return Loss{path, record.reason()};
  const v1::HistoryVersion& before = record.before();
  const Node& node = before.node();
  if (record.kind() == v1::HistoryChange::MODE || !Exists(node) || IsDirectory(node) ||
      IsLink(node)) {
    return std::nullopt;
  }
  if (!IsFile(node)) return Loss{path, "sockets and pipes are not saved", true};
  if (before.saved() == 0) return Loss{path, WhyUnsaved(before.why_unsaved())};
  const Node saved = InspectAt(AT_FDCWD, history.SavedPath(before.saved())).value_or(Node());
  if (IsFile(saved) && (!before.has_offset() || saved.size() >= before.offset() + node.size()))
    return std::nullopt;
  return Loss{path, "its saved version was removed to make room"};
}

Strings CaveatsOf(const History& history) {
  if (history.is_whole) return {};
  return {Cat("some changes of session ", history.header.id(),
              " were not recorded at all, because the disk or the store was full")};
}

}  // namespace safehouse::undo
