#include "cli/changes/helper/staging.h"

#include "cli/changes/helper/journal.h"
#include "cli/changes/helper/parallel.h"
#include "lib/base/random.h"
#include "lib/tree/bytes.h"
#include "lib/tree/system.h"

namespace safehouse::copy {
namespace {

// Past this many files, one flush of the file system is quicker than one for each.
constexpr size_t kMostSingleFlushes = 200;
constexpr uint32_t kOwnerAll = 0700;

std::string NewName(int number) { return Cat("new-", number); }
std::string OldName(int number) { return Cat("old-", number); }

bool KeepsDirectory(const v1::CopyEdit& edit) {
  return IsDirectory(edit.before()) && IsDirectory(edit.after());
}
bool TakesOut(const v1::CopyEdit& edit) { return Exists(edit.before()) && !KeepsDirectory(edit); }
bool PutsIn(const v1::CopyEdit& edit) { return Exists(edit.after()) && !KeepsDirectory(edit); }

bool IsEmptyDirectory(const Tree& tree, const std::string& path) {
  const auto entries = tree.List(path);
  return entries && entries->empty();
}

Result<> MakeNode(const Edit& edit, const Tree& source, int folder, const std::string& name,
                  bool flush) {
  const Node& node = edit.record.after();
  if (edit.may_link) {
    const UniqueFd parent = TRY(source.OpenDirectory(DirectoryPart(edit.source_path)));
    if (linkat(parent.get(), NamePart(edit.source_path).c_str(), folder, name.c_str(), 0) == 0)
      return {};
    if (!IsFile(node)) return FailWithErrno("cannot move it");
  }
  if (!IsFile(node)) {
    const int made = IsLink(node) ? symlinkat(node.link_target().c_str(), folder, name.c_str())
                                  : mkdirat(folder, name.c_str(), kOwnerAll);
    return made == 0 ? Result<>() : FailWithErrno("cannot create it");
  }
  UniqueFd file;
  if (edit.bytes) {
    file = TRY(CreateFile(folder, name));
    TRY(WriteAt(file.get(), 0, *edit.bytes));
  } else {
    const UniqueFd original = TRY(source.OpenRegular(edit.source_path));
    file = TRY(DuplicateFile(original.get(), folder, name));
  }
  TRY(SetModeAndTime(file.get(), PermissionsOf(node), node.modified_nanos()));
  if (flush && fsync(file.get()) != 0) return FailWithErrno("cannot write");
  return {};
}

// A directory must be writable while its entries change, and in order to be moved.
Result<> PlanModes(const Tree& project, v1::CopyJournal& journal) {
  std::map<std::string, const v1::CopyEdit*> touched;
  for (const v1::CopyEdit& edit : journal.edits()) {
    touched.try_emplace(DirectoryPart(edit.path()), nullptr);
    if (IsDirectory(edit.before()) || IsDirectory(edit.after())) touched[edit.path()] = &edit;
  }
  touched.erase("");
  const auto add = [](auto& changes, const std::string& path, uint32_t before, uint32_t after) {
    if (before == after) return;
    v1::CopyModeChange* change = changes.Add();
    change->set_path(path);
    change->set_before(before);
    change->set_after(after);
  };
  ProjectView view(project);
  for (const auto& [path, edit] : touched) {
    const Node before = edit != nullptr ? edit->before() : TRY(view.Inspect(path));
    const Node& after = edit != nullptr ? edit->after() : before;
    const uint32_t start = IsDirectory(before) ? PermissionsOf(before) : kOwnerAll;
    add(*journal.mutable_opened(), path, start, start | kOwnerAll);
    if (IsDirectory(after))
      add(*journal.mutable_closed(), path, start | kOwnerAll, PermissionsOf(after));
  }
  return {};
}

}  // namespace

Result<> Staging::Prepare(const std::vector<Edit>& edits, const Tree& source,
                          v1::CopyJournal& journal) const {
  const bool flush_each = edits.size() <= kMostSingleFlushes;
  for (const Edit& edit : edits) *journal.add_edits() = edit.record;
  const auto prepare_one = [&](size_t index) -> Result<> {
    const int number = static_cast<int>(index);
    v1::CopyEdit& record = *journal.mutable_edits(number);
    if (!PutsIn(record)) return {};
    TRY(CheckNotInterrupted());
    TRY(Explained(MakeNode(edits[index], source, folder_.fd(), NewName(number), flush_each),
                  "cannot prepare ", record.path()));
    // The file system may round the time, or have no modes.
    if (IsFile(record.after()))
      *record.mutable_after() = TRY(InspectAt(folder_.fd(), NewName(number)));
    return {};
  };
  TRY(ForEachInParallel(edits.size(), prepare_one));
  if (!flush_each) SyncFileSystem(folder_.fd());
  return PlanModes(project_, journal);
}

Result<> Staging::Perform(const v1::CopyJournal& journal) const {
  for (const auto& mode : journal.opened())
    TRY(ChangeMode(mode.path(), mode.before(), mode.after()));
  for (int i = journal.edits_size() - 1; i >= 0; --i) TRY(TakeOut(journal.edits(i), i));
  for (int i = 0; i < journal.edits_size(); ++i) TRY(PutIn(journal.edits(i), i));
  for (auto mode = journal.closed().rbegin(); mode != journal.closed().rend(); ++mode) {
    TRY(ChangeMode(mode->path(), mode->before(), mode->after()));
  }
  fsync(folder_.fd());
  return {};
}

Result<Strings> Staging::RollBack(const v1::CopyJournal& journal) const {
  Strings displaced;
  for (const auto& mode : journal.closed())
    TRY(ChangeMode(mode.path(), mode.after(), mode.before()));
  for (int i = journal.edits_size() - 1; i >= 0; --i) TRY(Withdraw(journal.edits(i), i));
  for (int i = 0; i < journal.edits_size(); ++i) TRY(Restore(journal.edits(i), i, displaced));
  for (auto mode = journal.opened().rbegin(); mode != journal.opened().rend(); ++mode) {
    TRY(ChangeMode(mode->path(), mode->after(), mode->before()));
  }
  return displaced;
}

Result<> Staging::SaveReplaced(int number, const v1::CopyEdit& edit, int directory,
                               const std::string& name) const {
  struct stat status {};
  // A file with another name could still be written through that one.
  if (fstatat(folder_.fd(), OldName(number).c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
      status.st_nlink == 1 &&
      linkat(folder_.fd(), OldName(number).c_str(), directory, name.c_str(), 0) == 0) {
    return {};
  }
  const UniqueFd replaced = TRY(folder_.OpenRegular(OldName(number)));
  const UniqueFd copy = TRY(Explained(DuplicateFile(replaced.get(), directory, name),
                                      "cannot keep the old ", edit.path()));
  return SetModeAndTime(copy.get(), 0600, edit.before().modified_nanos());
}

Result<> Staging::TakeOut(const v1::CopyEdit& edit, int number) const {
  TRY(CheckNotInterrupted());
  if (!TakesOut(edit)) return {};
  const UniqueFd parent = TRY(project_.OpenDirectory(DirectoryPart(edit.path())));
  const std::string old = OldName(number);
  if (RenameExclusively(parent.get(), NamePart(edit.path()).c_str(), folder_.fd(), old.c_str()) !=
      0) {
    return FailWithErrno("cannot replace", edit.path());
  }
  // Checked after the move, when nobody can get in between any more.
  const Node taken = TRY(InspectAt(folder_.fd(), old));
  if (IsDirectory(edit.before()) ? IsEmptyDirectory(folder_, old)
                                 : LooksSame(taken, edit.before())) {
    return {};
  }
  return Fail(Cat(edit.path(), " has just been changed in the project"), "try again");
}

Result<> Staging::PutIn(const v1::CopyEdit& edit, int number) const {
  if (!PutsIn(edit)) return {};
  const UniqueFd parent = TRY(project_.OpenDirectory(DirectoryPart(edit.path())));
  if (RenameExclusively(folder_.fd(), NewName(number).c_str(), parent.get(),
                        NamePart(edit.path()).c_str()) != 0) {
    return FailWithErrno("cannot create", edit.path());
  }
  return {};
}

Result<> Staging::Withdraw(const v1::CopyEdit& edit, int number) const {
  if (!PutsIn(edit) || FileType(NewName(number), folder_.fd()) != 0) return {};
  // With the old file already back, whatever is there is not ours.
  if (TakesOut(edit) && FileType(OldName(number), folder_.fd()) == 0) return {};
  const Result<UniqueFd> parent = project_.OpenDirectory(DirectoryPart(edit.path()));
  if (!parent) return IsAbsence(parent.error()) ? Result<>() : Failure(parent.error());
  const std::string name = NamePart(edit.path());
  const bool is_ours = IsDirectory(edit.after())
                           ? IsEmptyDirectory(project_, edit.path())
                           : LooksSame(TRY(InspectAt(parent->get(), name)), edit.after());
  if (is_ours &&
      RenameExclusively(parent->get(), name.c_str(), folder_.fd(), NewName(number).c_str()) != 0) {
    return FailWithErrno("cannot take back", edit.path());
  }
  return {};
}

Result<> Staging::Restore(const v1::CopyEdit& edit, int number, Strings& displaced) const {
  const std::string old = OldName(number);
  if (FileType(old, folder_.fd()) == 0) return {};
  const auto move_to = [&](const std::string& path) -> Result<> {
    const UniqueFd parent = TRY(project_.OpenDirectory(DirectoryPart(path)));
    if (RenameExclusively(folder_.fd(), old.c_str(), parent.get(), NamePart(path).c_str()) == 0) {
      return {};
    }
    return FailWithErrno("cannot put back", path);
  };
  Result<> moved = move_to(edit.path());
  if (moved) return {};
  const bool is_taken = moved.error().system_code == EEXIST;
  if (!is_taken && !IsAbsence(moved.error())) return moved;
  if (IsEmptyDirectory(folder_, old)) return {};
  displaced.push_back(
      ChildPath(is_taken ? DirectoryPart(edit.path()) : "",
                Cat(NamePart(edit.path()).substr(0, 200), ".before-", RandomHex(3))));
  return move_to(displaced.back());
}

Result<> Staging::ChangeMode(const std::string& path, uint32_t from, uint32_t to) const {
  // By name, since its mode may not let it be opened.
  const Result<UniqueFd> parent = project_.OpenDirectory(DirectoryPart(path));
  if (!parent) return IsAbsence(parent.error()) ? Result<>() : Failure(parent.error());
  const std::string name = path.empty() ? "." : NamePart(path);
  struct stat status {};
  if (fstatat(parent->get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 ||
      S_ISLNK(status.st_mode) || (status.st_mode & 0777U) != from) {
    return {};
  }
  const auto mode =
      static_cast<mode_t>((status.st_mode & (S_ISDIR(status.st_mode) ? 07000U : 0U)) | to);
  if (fchmodat(parent->get(), name.c_str(), mode, AT_SYMLINK_NOFOLLOW) == 0) return {};
  return FailWithErrno("cannot change the mode of", path);
}

}  // namespace safehouse::copy
