#include "cli/changes/helper/journal.h"

#include <cstdio>

#include "cli/changes/helper/git/tracking.h"
#include "cli/changes/helper/git/update.h"
#include "cli/changes/helper/workspace.h"
#include "lib/base/clock.h"
#include "lib/base/paths.h"
#include "lib/base/random.h"
#include "lib/tree/system.h"

namespace safehouse::copy {
namespace {

constexpr std::string_view kStagingPrefix = ".safehouse-apply-";

std::string PendingPath(const Copy& copy, std::string_view name = {}) {
  return ChildPath(copy.Path("pending"), name);
}

Result<> Rename(const std::string& from, const std::string& to) {
  return rename(from.c_str(), to.c_str()) == 0 ? Result<>() : FailWithErrno("cannot rename", from);
}

Result<std::optional<v1::CopyJournal>> ReadPhase(const std::string& pending,
                                                 std::string_view phase) {
  const std::string path = JoinPath(pending, phase);
  if (FileType(path) == 0) return std::optional<v1::CopyJournal>();
  v1::CopyJournal journal;
  TRY(ReadMessage(path, journal));
  const std::string& name = journal.staging_name();
  if (!name.starts_with(kStagingPrefix) || Contains(name, '/'))
    return Fail(Cat(path, " is damaged"));
  return std::optional(std::move(journal));
}

// Gives back the room that an apply took for the next baseline's bytes.
Result<> TrimContents(const Copy& copy, const v1::CopyJournal& journal) {
  const std::string path = copy.Path("contents");
  if (truncate(path.c_str(), static_cast<off_t>(journal.contents_size())) == 0) return {};
  return FailWithErrno("cannot shorten", path);
}

// Git's locks do not say whose they are. Ours was made just after the marker, and nobody has
// touched it since.
void RemoveOwnStaleLocks(const v1::CopyRepositoryUpdate& update, const Node& marker) {
  constexpr int64_t kWindow = 5 * kNanosPerSecond;
  for (const std::string& path : LockFilesOf(update)) {
    const Node lock = InspectAt(AT_FDCWD, path).value_or(Node());
    const int64_t age = lock.modified_nanos() - marker.modified_nanos();
    if (!IsFile(lock) || age < 0 || age > kWindow) continue;
    usleep(250'000);
    if (LooksSame(lock, InspectAt(AT_FDCWD, path).value_or(Node()))) unlink(path.c_str());
  }
}

Result<Strings> MoveRefs(const Copy& copy, const v1::CopyJournal& journal) {
  const std::string marker = PendingPath(copy, "locking");
  const Node earlier = TRY(InspectAt(AT_FDCWD, marker));
  const std::string message =
      Cat("safehouse changes ", journal.is_undo() ? "undo " : "apply ", copy.id);
  for (const v1::CopyRepositoryUpdate& update : journal.repositories()) {
    if (Exists(earlier) && RequireWritesStayInside(update)) RemoveOwnStaleLocks(update, earlier);
  }
  Strings warnings;
  for (const v1::CopyRepositoryUpdate& update : journal.repositories()) {
    TRY(OpenFile(marker, O_WRONLY | O_CREAT | O_TRUNC));
    Result<Strings> left_alone = UpdateRepository(update, message);
    for (std::string& warning : left_alone ? UpdateTracking(update, message) : Strings()) {
      warnings.push_back(std::move(warning));
    }
    unlink(marker.c_str());
    if (!left_alone) {
      return Fail(Cat("the files are in place, but git's refs are not: ", left_alone.error().cause),
                  "mend that, and the next `safehouse changes` command will finish");
    }
    for (const std::string& name : *left_alone) {
      warnings.push_back(
          Cat(name, " moved meanwhile, so it and git's index were left as they are"));
    }
  }
  return warnings;
}

Result<Strings> Finish(const Copy& copy, const Tree& project, const v1::CopyJournal& journal) {
  // First, since it frees the room that the rest may need.
  TRY(RemoveTree(JoinPath(project.path(), journal.staging_name())));
  Strings warnings = TRY(MoveRefs(copy, journal));
  const std::string history = copy.HistoryPath(journal.generation());
  if (!journal.is_undo()) {
    TRY(Rename(PendingPath(copy), history));
    return warnings;
  }
  if (FileType(history) != 0) TRY(Rename(history, PendingPath(copy, "undone")));
  TRY(TrimContents(copy, journal));
  unlink(PendingPath(copy, "staging").c_str());
  TRY(RemoveTree(PendingPath(copy)));
  return warnings;
}

Result<Strings> TakeBack(const Copy& copy, const Tree& project) {
  const JournalPlaces places{PendingPath(copy), project, project};
  Strings warnings = TRY(RollBack(places));
  TRY(RemoveStagingFolder(places));
  if (const auto journal = TRY(ReadPhase(places.pending, "staging"));
      journal && !journal->is_undo()) {
    TRY(TrimContents(copy, *journal));
  }
  TRY(RemoveTree(PendingPath(copy)));
  return warnings;
}

Result<> RunUntilCommitted(const Copy& copy, const Tree& project, Transaction& transaction) {
  const v1::CopyJournal& journal = transaction.journal;
  TRY(MakeDirectories(PendingPath(copy, "replaced")));
  const Staging staging = TRY(Stage({PendingPath(copy), project, project}, transaction));
  TRY(staging.Perform(journal));
  const Tree replaced = TRY(Tree::Open(PendingPath(copy, "replaced")));
  for (int i = 0; i < journal.edits_size() && !journal.is_undo(); ++i) {
    if (IsFile(journal.edits(i).before()))
      TRY(staging.SaveReplaced(i, journal.edits(i), replaced.fd(), Cat(i)));
  }
  TRY(CheckNotInterrupted());
  return Rename(PendingPath(copy, "moving"), PendingPath(copy, "committed"));
}

}  // namespace

Result<Staging> Stage(const JournalPlaces& places, Transaction& transaction) {
  v1::CopyJournal& journal = transaction.journal;
  journal.set_time_micros(NowMicros());
  journal.set_staging_name(Cat(kStagingPrefix, RandomHex(4)));
  TRY(WriteMessage(JoinPath(places.pending, "staging"), journal));
  if (mkdirat(places.staging_parent.fd(), journal.staging_name().c_str(), 0700) != 0) {
    return FailWithErrno("cannot write in", places.staging_parent.path());
  }
  Staging staging(places.project, TRY(places.staging_parent.Subtree(journal.staging_name())));
  TRY(staging.Prepare(transaction.edits, transaction.source, journal));
  if (transaction.on_staged) TRY(transaction.on_staged(journal, places.pending));
  TRY(WriteMessage(JoinPath(places.pending, "moving"), journal));
  return staging;
}

Result<Strings> RollBack(const JournalPlaces& places) {
  Strings warnings;
  const auto journal = TRY(ReadPhase(places.pending, "moving"));
  if (!journal) return warnings;
  Result<Tree> folder = places.staging_parent.Subtree(journal->staging_name());
  if (folder) {
    for (const std::string& path :
         TRY(Staging(places.project, std::move(*folder)).RollBack(*journal))) {
      warnings.push_back(Cat("a file was written meanwhile; its earlier version is ", path));
    }
  } else if (IsAbsence(folder.error())) {
    warnings.push_back(Cat(
        journal->staging_name(),
        " was removed from the project, so files may be missing; try again to bring them back"));
  } else {
    return Failure(folder.error());
  }
  TRY(RemoveTree(JoinPath(places.pending, "moving")));
  return warnings;
}

Result<> RemoveStagingFolder(const JournalPlaces& places) {
  const auto journal = TRY(ReadPhase(places.pending, "staging"));
  return journal ? RemoveTree(JoinPath(places.staging_parent.path(), journal->staging_name()))
                 : Result<>();
}

Failure AfterRollingBack(Error error, const Result<Strings>& warnings) {
  if (error.system_code == ENOSPC || error.system_code == EDQUOT) {
    error.fix = "free some space, and try again";
  }
  error.cause += !warnings ? Cat("; the next command will roll back: ", warnings.error().cause)
                 : warnings->empty() ? "; rolled back, so the project is as it was"
                                     : Cat("; ", Join(*warnings, "; "));
  return Failure(std::move(error));
}

bool NeedsRecovery(const Copy& copy) { return FileType(PendingPath(copy)) != 0; }

Result<Strings> RunTransaction(const Store& store, const Copy& copy, Transaction transaction) {
  for (const v1::CopyRepositoryUpdate& update : transaction.journal.repositories()) {
    for (const std::string& lock : LockFilesOf(update)) {
      if (FileType(lock) == 0) continue;
      return Fail(Cat("git is at work in the project: ", lock, " exists"),
                  "let it finish; if no git is running, remove that file");
    }
  }
  const UniqueFd all = TRY(store.LockAll());
  HoldInterrupts();
  const Tree project = TRY(OpenProject(copy));
  Result<> committed = RunUntilCommitted(copy, project, transaction);
  if (committed) return Finish(copy, project, transaction.journal);
  return AfterRollingBack(std::move(committed.error()), TakeBack(copy, project));
}

Result<Strings> Recover(const Store& store, const Copy& copy) {
  if (!NeedsRecovery(copy)) return Strings();
  const UniqueFd all = TRY(store.LockAll());
  HoldInterrupts();
  const Tree project = TRY(OpenProject(copy));
  const auto committed = TRY(ReadPhase(PendingPath(copy), "committed"));
  const bool had_begun = FileType(PendingPath(copy, "staging")) != 0;
  Strings warnings = TRY(committed ? Finish(copy, project, *committed) : TakeBack(copy, project));
  if (committed || had_begun) {
    warnings.push_back(Cat("an interrupted apply or undo of copy ", copy.id, " has been ",
                           committed ? "finished" : "rolled back"));
  }
  return warnings;
}

}  // namespace safehouse::copy
