#include "cli/undo/helper/transaction.h"

#include <sys/file.h>

#include <cstdio>

#include "cli/changes/helper/journal.h"
#include "lib/base/clock.h"
#include "lib/base/paths.h"
#include "lib/base/random.h"
#include "lib/history/budget.h"
#include "lib/tree/bytes.h"
#include "lib/tree/system.h"

namespace safehouse::undo {
namespace {

constexpr size_t kLargestDigestedFile = kMebibyte;
constexpr size_t kLargestKeptIndex = 16 * kMebibyte;

// A running session can reach a folder in the project, so the store is better where files can be
// renamed from it. A folder that hands its group down must be the one that files are made in.
bool CanStageInStore(const Tree& project, const Tree& store) {
  const auto ours = StatusOf(store.fd());
  const auto theirs = StatusOf(project.fd());
  // Linux refuses a rename between two mounts before it looks for the name.
  return ours && theirs && ours->st_dev == theirs->st_dev && (theirs->st_mode & S_ISGID) == 0 &&
         renameat(store.fd(), "none", project.fd(), "none") != 0 && errno != EXDEV;
}

// The plan was checked for this too, but the question may have waited since.
Result<> CheckNoneIsBeingWritten(const Plan::Part& part) {
  std::set<std::string> moved;
  for (const copy::Edit& edit : part.edits) {
    if (edit.may_link) moved.insert("/" + edit.source_path);
  }
  for (const copy::Edit& edit : part.edits) {
    const std::string path = part.PathOf(edit.record);
    if (IsFile(edit.record.before()) && !moved.contains(path) &&
        IsOpenForWriting(OpenRegularAt(AT_FDCWD, path).value_or(UniqueFd()).get()))
      return Fail(Cat("a program is writing ", path), "stop that first");
  }
  return {};
}

// Writes the undo's own history, from which a redo works just as an undo does from a session's.
class UndoRecorder {
 public:
  UndoRecorder(const Plan& plan, HistoryWriter& writer) : writer_(writer) {
    std::set<std::string> removed;
    for (const Plan::Part& part : plan.parts) {
      for (const copy::Edit& edit : part.edits) {
        if (!Exists(edit.record.after())) removed.insert(part.PathOf(edit.record));
      }
    }
    // A file that only gets its old name back is recorded so, and no copy of it is kept.
    for (const Plan::Part& part : plan.parts) {
      for (const copy::Edit& edit : part.edits) {
        const std::string source = "/" + edit.source_path;
        if (!edit.may_link || Exists(edit.record.before()) || removed.erase(source) == 0) continue;
        moved_from_[part.PathOf(edit.record)] = source;
        moved_.insert(source);
      }
    }
  }

  // `journal` has the edits as they were made.
  Result<> Add(const Plan::Part& part, const v1::CopyJournal& journal,
               const copy::Staging& staging) {
    for (int i = 0; i < journal.edits_size(); ++i) {
      const v1::CopyEdit& edit = journal.edits(i);
      const std::string path = part.PathOf(edit);
      if (moved_.contains(path)) continue;
      Change change = Describe(path, edit);
      if (IsFile(edit.before())) {
        change.record.mutable_before()->set_saved(Reserve(edit.before()));
        TRY(staging.SaveReplaced(i, edit, writer_.files(), Cat(latest_saved_)));
      }
      if (IsFile(edit.after())) TRY(DescribeBytes(part, edit, change.after));
      if (const auto source = moved_from_.find(path); source != moved_from_.end()) {
        change.record.set_kind(v1::HistoryChange::MOVE);
        change.record.set_path(source->second);
        change.record.set_destination(path);
        moves_.push_back(std::move(change));
        continue;
      }
      (IsDirectory(edit.after()) ? folders_ : others_).push_back(std::move(change));
    }
    for (const v1::CopyEdit& edit : part.modes) {
      others_.push_back(Describe(part.PathOf(edit), edit));
      others_.back().record.set_kind(v1::HistoryChange::MODE);
    }
    return {};
  }

  // Returns what it adds to the store.
  Result<uint64_t> Finish() {
    uint64_t number = 0;
    // A move comes after the folder that it goes to, and before the end of the one that it leaves.
    for (std::vector<Change>* changes : {&folders_, &moves_, &others_}) {
      for (Change& change : *changes) {
        v1::HistoryRecord record;
        change.record.set_number(++number);
        *record.mutable_change() = std::move(change.record);
        writer_.Add(record);
        record.mutable_outcome()->set_change(number);
        *record.mutable_outcome()->mutable_after() = std::move(change.after);
        writer_.Add(record);
      }
    }
    TRY(writer_.Flush());
    return saved_bytes_ + writer_.size();
  }

 private:
  struct Change {
    v1::HistoryChange record;
    v1::HistoryVersion after;
  };

  static Change Describe(const std::string& path, const v1::CopyEdit& edit) {
    Change change;
    change.record.set_path(path);
    *change.record.mutable_before()->mutable_node() = edit.before();
    *change.after.mutable_node() = edit.after();
    return change;
  }

  uint64_t Reserve(const Node& node) {
    saved_bytes_ += CostOfSaving(node.size());
    return ++latest_saved_;
  }

  Result<> DescribeBytes(const Plan::Part& part, const v1::CopyEdit& edit,
                         v1::HistoryVersion& after) {
    const size_t limit =
        NamePart(edit.path()) == "index" ? kLargestKeptIndex : kLargestDigestedFile;
    const auto bytes =
        edit.after().size() <= limit ? part.root->tree.Read(edit.path(), limit) : Fail("");
    if (!bytes) return {};
    after.set_digest(StableDigest(*bytes));
    if (!IsFile(edit.before())) return {};
    after.set_saved(Reserve(edit.after()));
    const UniqueFd file = TRY(CreateFile(writer_.files(), Cat(after.saved())));
    return WriteAll(file.get(), *bytes);
  }

  HistoryWriter& writer_;
  std::map<std::string, std::string> moved_from_;
  std::set<std::string> moved_;
  std::vector<Change> folders_;
  std::vector<Change> moves_;
  std::vector<Change> others_;
  uint64_t latest_saved_ = 0;
  uint64_t saved_bytes_ = 0;
};

Result<> RunUntilCommitted(const Plan& plan, const v1::HistoryHeader& header,
                           const std::string& store) {
  const std::string pending = JoinPath(store, kPendingUndo);
  HistoryWriter writer = TRY(HistoryWriter::Create(JoinPath(pending, "record"), header));
  UndoRecorder recorder(plan, writer);
  const Tree everything = TRY(Tree::Open("/"));
  // Every root is staged before any is changed, since a file may go from one to another.
  std::list<Tree> folders;
  std::vector<std::pair<v1::CopyJournal, copy::Staging>> staged;
  for (const Plan::Part& part : plan.parts) {
    const std::string folder = Cat(pending, "/", staged.size());
    TRY(MakeDirectories(folder));
    const Tree& own = folders.emplace_back(TRY(Tree::Open(folder)));
    const Tree& project = part.root->tree;
    const copy::JournalPlaces places{folder, project,
                                     CanStageInStore(project, own) ? own : project};
    TRY(WriteFileAtomically(JoinPath(folder, "places"),
                            Cat(project.path(), '\0', places.staging_parent.path())));
    copy::Transaction transaction{.edits = part.edits, .source = everything};
    for (const v1::CopyEdit& edit : part.modes) {
      v1::CopyModeChange& mode = *transaction.journal.add_closed();
      mode.set_path(edit.path());
      mode.set_before(PermissionsOf(edit.before()));
      mode.set_after(PermissionsOf(edit.after()));
    }
    copy::Staging staging = TRY(copy::Stage(places, transaction));
    staged.emplace_back(std::move(transaction.journal), std::move(staging));
  }
  for (const Plan::Part& part : plan.parts) TRY(CheckNoneIsBeingWritten(part));
  for (const auto& [journal, staging] : staged) TRY(staging.Perform(journal));
  for (size_t i = 0; i < staged.size(); ++i)
    TRY(recorder.Add(plan.parts[i], staged[i].first, staged[i].second));
  const uint64_t added_bytes = TRY(recorder.Finish());
  TRY(copy::CheckNotInterrupted());
  if (rename(JoinPath(pending, "record").c_str(), JoinPath(store, header.id()).c_str()) != 0) {
    return FailWithErrno("cannot commit the undo in", store);
  }
  KeepHistoryWithinBudget(store, added_bytes, header.max_bytes(), header.id());
  return {};
}

// Takes back what has not been committed, and removes what is left either way.
Result<Strings> CleanUp(const std::string& pending) {
  const bool is_committed = FileType(JoinPath(pending, "record")) == 0;
  Strings warnings;
  for (const DirectoryEntry& entry : TRY(ListDirectory(pending))) {
    const std::string folder = JoinPath(pending, entry.name);
    const std::optional<std::string> named = TRY(ReadFileIfPresent(JoinPath(folder, "places")));
    if (!named) continue;
    const std::vector<std::string_view> paths = Split(*named, '\0');
    const Tree project = TRY(Tree::Open(std::string(paths.front())));
    const Tree staging_parent = TRY(Tree::Open(std::string(paths.back())));
    const copy::JournalPlaces places{folder, project, staging_parent};
    for (std::string& warning : is_committed ? Strings() : TRY(copy::RollBack(places)))
      warnings.push_back(std::move(warning));
    TRY(copy::RemoveStagingFolder(places));
    TRY(RemoveTree(folder));
  }
  TRY(RemoveTree(pending));
  return warnings;
}

}  // namespace

Result<> CarryOut(const Plan& plan, v1::HistoryHeader header, const std::string& store) {
  header.set_id(RandomHex(6));
  header.set_started_micros(NowMicros());
  // So that a session's snapshots do not take this for the session's own work.
  const UniqueFd latest = TRY(OpenFile(JoinPath(store, kLatestUndo), O_WRONLY | O_CREAT));
  flock(latest.get(), LOCK_EX);
  TRY(WriteAll(latest.get(), header.id()));
  copy::HoldInterrupts();
  Result<> committed = RunUntilCommitted(plan, header, store);
  const std::string pending = JoinPath(store, kPendingUndo);
  const Result<Strings> warnings = FileType(pending) == 0 ? Strings() : CleanUp(pending);
  return committed ? committed : copy::AfterRollingBack(std::move(committed.error()), warnings);
}

Result<Strings> RecoverUndo(const std::string& store) {
  const std::string pending = JoinPath(store, kPendingUndo);
  if (FileType(pending) == 0) return Strings();
  const bool was_committed = FileType(JoinPath(pending, "record")) == 0;
  copy::HoldInterrupts();
  Result<Strings> warnings = CleanUp(pending);
  copy::ReleaseInterrupts();
  if (!warnings) {
    return Fail(Cat("an interrupted undo cannot be rolled back: ", warnings.error().cause),
                Cat("mend that; or take what you need from ", pending, ", and remove it"));
  }
  if (!was_committed) warnings->emplace_back("an interrupted undo or redo has been rolled back");
  return warnings;
}

}  // namespace safehouse::undo
