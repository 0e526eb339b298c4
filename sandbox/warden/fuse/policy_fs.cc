#include "sandbox/warden/fuse/policy_fs.h"

#include <cstdio>

#include "lib/base/files.h"
#include "lib/base/random.h"
#include "lib/policy/rules.h"
#include "sandbox/guard/git_guard.h"
#include "sandbox/linux/mount_calls.h"
#include "sandbox/warden/fuse/errno_result.h"
#include "sandbox/warden/fuse/git_command.h"
#include "sandbox/warden/linux/git_checks.h"
#include "sandbox/warden/linux/processes.h"

namespace safehouse {
namespace {

constexpr int kOpenedToExecute = 040;  // the kernel's FMODE_EXEC
constexpr size_t kMaxCheckedInMove = 200'000;

// Seen from the warden these would be the warden's own, whatever the policy says of them.
bool IsKernelInterface(std::string_view path) {
  return IsWithin(path, "/proc") || IsWithin(path, "/sys") ||
         (IsWithin(path, "/dev") && !IsStrictlyWithin(path, "/dev/shm"));
}

}  // namespace

UniqueFd PolicyFs::OpenOnHost(const std::string& path) const {
  return OpenBeneath(host_root_.get(), context_.session.HostPathOf(path));
}

Result<PolicyFs::Place> PolicyFs::Locate(const std::string& path) const {
  const std::string host = context_.session.HostPathOf(path);
  Place place{OpenBeneath(host_root_.get(), ParentOf(host)), std::string(BaseName(host))};
  if (!place.folder) return Errno();
  return place;
}

Result<struct stat> PolicyFs::Stat(const std::string& path) const {
  struct stat status {};
  const UniqueFd file = OpenOnHost(path);
  const int code = file && fstat(file.get(), &status) == 0 ? 0 : errno;
  if (code != 0 && !IsMountAncestor(path)) return Errno(code == ELOOP ? ENOENT : code);
  if (code != 0) {
    const v1::Mount holder = context_.mounts.Holding(path);
    status.st_mode = (holder.path() == path ? holder.type() : S_IFDIR) | 0755;
    status.st_nlink = 1;
  }
  if (!S_ISDIR(status.st_mode) && !S_ISLNK(status.st_mode) && !context_.session.CanRead(path)) {
    // Not its real size, and not zero either, or tar would store it as empty without opening it.
    status.st_size = 1;
    status.st_blocks = 1;
  }
  // No other owner exists in the session's namespace.
  static const std::pair owner(getuid(), getgid());
  std::tie(status.st_uid, status.st_gid) = owner;
  return status;
}

mode_t PolicyFs::TypeOf(const std::string& path) const {
  const Result<Place> place = Locate(path);
  return place ? FileType(place->name, place->folder.get()) : 0;
}

Result<struct stat> PolicyFs::LookUp(pid_t thread, const std::string& path) {
  const struct stat status = TRY(Stat(path));
  // Programs take a missing ~/.bashrc calmly, and complain of an unreadable one.
  if (S_ISREG(status.st_mode) && !context_.session.CanRead(path) && !IsMountAncestor(path)) {
    v1::Denial denial = context_.session.Explain(v1::OPERATION_READ, path);
    if (denial.quiet() && !context_.session.CanRead(ParentOf(path))) {
      context_.Refuse(thread, "look", std::move(denial));
      return Errno(ENOENT);
    }
  }
  return status;
}

bool PolicyFs::MayRememberAttributes(const std::string& path, const struct stat& status) const {
  if (!S_ISREG(status.st_mode) || status.st_nlink != 1) return S_ISDIR(status.st_mode);
  // Git reads these two afresh under its locks.
  const v1::Policy& policy = context_.session.policy();
  return ClassifyGitFile(policy, path) == GitFile::kConfig ||
         (BaseName(path) == "HEAD" && IsInGuardedGit(policy, path)) ||
         (!context_.session.CanWrite(path) && context_.session.CanRead(path));
}

bool PolicyFs::MayRememberAbsence(const std::string& path) const {
  // Elsewhere the name is looked up for a mask, which must find a file that has just appeared.
  return context_.mounts.KindAt(ParentOf(path)) == v1::Mount::ROOT &&
         !context_.session.CanWrite(path);
}

// `git add` passes over a tracked file that it cannot stat, and stops at one that it cannot open.
// This only withholds more, so the process's name need not be trustworthy.
bool PolicyFs::IsHiddenFromGit(pid_t thread, const std::string& path) {
  return IsStrictlyWithin(path, context_.session.policy().workdir()) &&
         !context_.session.CanRead(path) && ActorOf(thread).name == "git" &&
         GitPassesOverUnseenFiles(ReadFile(Cat("/proc/", thread, "/cmdline")).value_or("")) &&
         !Permits(v1::ACCESS_READ, path, S_IFREG);
}

Result<std::string> PolicyFs::ReadLinkAt(const std::string& path) const {
  const Place place = TRY(Locate(path));
  const auto target =
      IsKernelInterface(path) ? std::nullopt : ReadLink(place.name, place.folder.get());
  if (!target) return Errno(EINVAL);
  return *target;
}

bool PolicyFs::Permits(v1::Access access, const std::string& path, mode_t type) {
  // Under a private tree, the host's files are out of sight whatever the policy grants there.
  if (IsKernelInterface(path) || context_.mounts.KindAt(path) == v1::Mount::PRIVATE) return false;
  if (type != 0) context_.secrets.ConsiderOnce(path, type);
  return context_.session.Decide(access, path).allowed;
}

Result<> PolicyFs::Require(pid_t thread, v1::Operation operation, std::string_view action,
                           const std::string& path, mode_t type) {
  const bool writing = operation == v1::OPERATION_WRITE;
  if (!Permits(writing ? v1::ACCESS_WRITE : v1::ACCESS_READ, path, type)) {
    context_.Refuse(thread, action, operation, path);
    return Errno(EACCES);
  }
  if (writing) context_.NoteWriteIntent(thread, action, path);
  return {};
}

Result<> PolicyFs::RequireNew(pid_t thread, std::string_view action, const std::string& path,
                              mode_t type) {
  if (type == S_IFLNK) TRY(DenyIf(thread, action, context_.CheckLink(path)));
  if (!IsKernelInterface(path) && context_.MayCreate(thread, path, type) && type == S_IFDIR)
    return {};
  return Require(thread, v1::OPERATION_WRITE, action, path, 0);
}

Result<> PolicyFs::DenyIf(pid_t thread, std::string_view action, OptionalDenial denial) {
  if (!denial) return {};
  context_.Refuse(thread, action, std::move(*denial));
  return Errno(EACCES);
}

Result<> PolicyFs::Access(pid_t thread, const std::string& path, int mask) {
  const mode_t type = TRY(Stat(path)).st_mode & S_IFMT;
  if (mask == F_OK || (mask == X_OK && type == S_IFDIR)) return {};
  const bool writing = (mask & W_OK) != 0;
  if (Permits(writing ? v1::ACCESS_WRITE : v1::ACCESS_READ, path, type)) {
    const Place place = TRY(Locate(path));
    return CheckCall(faccessat(place.folder.get(), place.name.c_str(), mask, 0));
  }
  // Asking is not yet trying.
  v1::Denial denial =
      context_.session.Explain(writing ? v1::OPERATION_WRITE : v1::OPERATION_READ, path);
  denial.set_quiet(denial.quiet() || writing || !denial.sensitive());
  return DenyIf(thread, "access", denial);
}

Result<UniqueFd> PolicyFs::Open(pid_t thread, const std::string& path, int flags, mode_t mode) {
  const mode_t type = TypeOf(path);
  if (type == 0 && (flags & O_CREAT) == 0) return Errno(ENOENT);
  if ((flags & (O_WRONLY | O_RDWR | O_TRUNC)) != 0 || type == 0) {
    TRY(type == 0 ? RequireNew(thread, "create", path, S_IFREG)
                  : Require(thread, v1::OPERATION_WRITE, "open", path, type));
    TRY(DenyIf(thread, "open", CheckWritingInPlace(context_.session, path)));
  } else if ((flags & kOpenedToExecute) != 0) {
    TRY(Require(thread, v1::OPERATION_EXEC, "exec", path, type));
  } else {
    TRY(Require(thread, v1::OPERATION_READ, "open", path, type));
  }
  if (type != 0 && type != S_IFREG) return Errno(EACCES);
  // Non-blocking, in case a FIFO has just taken the file's place.
  const int kept =
      flags & (O_ACCMODE | O_APPEND | O_TRUNC | O_SYNC | O_EXCL | (type == 0 ? O_CREAT : 0));
  if (type != 0 && (flags & O_CREAT) != 0 && (flags & O_EXCL) != 0) return Errno(EEXIST);
  UniqueFd file = OpenBeneath(host_root_.get(), context_.session.HostPathOf(path),
                              kept | O_NONBLOCK | O_NOCTTY, mode & 01777);
  if (!file) return Errno();
  return file;
}

Result<UniqueFd> PolicyFs::OpenDirectory(pid_t thread, const std::string& path) {
  TRY(Require(thread, v1::OPERATION_READ, "list", path, S_IFDIR));
  UniqueFd folder =
      OpenBeneath(host_root_.get(), context_.session.HostPathOf(path), O_RDONLY | O_DIRECTORY);
  if (!folder) return Errno();
  return folder;
}

Result<> PolicyFs::CheckWrite(pid_t thread, const std::string& path, std::string_view bytes,
                              off_t offset) {
  if (ClassifyGitFile(context_.session.policy(), path) == GitFile::kOther) return {};
  return DenyIf(thread, "write",
                CheckContent(context_.session, path, "", offset == 0 ? bytes : "?"));
}

void PolicyFs::FinishWriting(const std::string& path) { context_.secrets.NoteWritten(path); }

Result<UniqueFd> PolicyFs::OpenToChange(pid_t thread, const std::string& path,
                                        std::string_view action) {
  TRY(Require(thread, v1::OPERATION_WRITE, action, path, TypeOf(path)));
  // Cutting a checked file short could turn a harmless value into another.
  if (action == "truncate") TRY(CheckWrite(thread, path, "?", 0));
  UniqueFd file = OpenOnHost(path);
  if (!file) return Errno();
  return file;
}

UniqueFd PolicyFs::HoldForRemoval(const std::string& path) const {
  if (ClassifyGitFile(context_.session.policy(), path) != GitFile::kOther) return {};
  return OpenOnHost(path);
}

Result<> PolicyFs::MakeNode(pid_t thread, const std::string& path, mode_t mode) {
  const mode_t type = mode & S_IFMT;
  if (type == S_IFCHR || type == S_IFBLK) return Errno(EPERM);
  TRY(RequireNew(thread, type == S_IFDIR ? "mkdir" : "create", path, type));
  const Place place = TRY(Locate(path));
  if (type == S_IFDIR)
    return CheckCall(mkdirat(place.folder.get(), place.name.c_str(), mode & 03777));
  TRY(DenyIf(thread, "create", CheckWritingInPlace(context_.session, path)));
  return CheckCall(mknodat(place.folder.get(), place.name.c_str(), type | (mode & 01777), 0));
}

Result<> PolicyFs::MakeSymlink(pid_t thread, const std::string& path, const std::string& target) {
  TRY(RequireNew(thread, "symlink", path, S_IFLNK));
  if (!IsSymlinkProbe(path, target)) {
    TRY(DenyIf(thread, "symlink", CheckAlias(context_.session, path)));
  }
  const Place place = TRY(Locate(path));
  return CheckCall(symlinkat(target.c_str(), place.folder.get(), place.name.c_str()));
}

Result<> PolicyFs::MakeLink(pid_t thread, const std::string& from, const std::string& to) {
  const mode_t type = TypeOf(from);
  TRY(Require(thread, v1::OPERATION_WRITE, "link", from, type));
  TRY(RequireNew(thread, "link", to, type));
  // Git falls back on a rename, so this refusal is not worth a record.
  const v1::Policy& policy = context_.session.policy();
  if (IsInGuardedGit(policy, from) || IsInGuardedGit(policy, to)) return Errno(EXDEV);
  const Place source = TRY(Locate(from));
  const Place place = TRY(Locate(to));
  return CheckCall(
      linkat(source.folder.get(), source.name.c_str(), place.folder.get(), place.name.c_str(), 0));
}

Result<> PolicyFs::Remove(pid_t thread, const std::string& path, bool directory) {
  TRY(Require(thread, v1::OPERATION_WRITE, "delete", path, TypeOf(path)));
  if (IsMountAncestor(path)) return Errno(EBUSY);
  const Place place = TRY(Locate(path));
  return CheckCall(unlinkat(place.folder.get(), place.name.c_str(), directory ? AT_REMOVEDIR : 0));
}

// Everything under a folder gets a new name with it, and no new name may have a better verdict.
Result<> PolicyFs::CheckMovedContents(pid_t thread, const std::string& from, const std::string& to,
                                      size_t& budget) {
  const bool rules_differ = context_.session.WithEvaluator([&](const Evaluator& evaluator) {
    return std::any_of(evaluator.rules().begin(), evaluator.rules().end(), [&](const auto* rule) {
      return (rule->effect() == v1::FileRule::DENY || !rule->except().empty() ||
              rule->only_itself()) &&
             (MayStartBelow(*rule, from) || MayStartBelow(*rule, to));
    });
  });
  if (!rules_differ) return {};
  const auto entries = ListDirectory(
      OpenBeneath(host_root_.get(), context_.session.HostPathOf(from), O_RDONLY | O_DIRECTORY));
  if (!entries || entries->size() > budget) return Errno(EXDEV);  // mv then copies, name by name
  budget -= entries->size();
  for (const DirectoryEntry& entry : *entries) {
    const std::string old_name = JoinPath(from, entry.name);
    const std::string new_name = JoinPath(to, entry.name);
    TRY(Require(thread, v1::OPERATION_WRITE, "rename", old_name, entry.type));
    TRY(RequireNew(thread, "rename", new_name, entry.type));
    if (entry.type == S_IFDIR) TRY(CheckMovedContents(thread, old_name, new_name, budget));
  }
  return {};
}

Result<> PolicyFs::CheckMove(pid_t thread, const std::string& from, const std::string& to) {
  const mode_t type = TypeOf(from);
  TRY(Require(thread, v1::OPERATION_WRITE, "rename", from, type));
  const mode_t replaced = TypeOf(to);
  if (replaced == 0 || type == S_IFLNK) TRY(RequireNew(thread, "rename", to, type));
  TRY(Require(thread, v1::OPERATION_WRITE, "rename", to, replaced));
  if (IsMountAncestor(from) || IsMountAncestor(to)) return Errno(EBUSY);
  if (type == S_IFREG) return {};
  TRY(DenyIf(thread, "rename",
             CheckAlias(context_.session, BaseName(to) == ".git" ? to + "/x" : to)));
  size_t budget = kMaxCheckedInMove;
  return type == S_IFDIR ? CheckMovedContents(thread, from, to, budget) : Result<>();
}

// The bytes that were checked go into a new file, since the session may still have the old one
// open.
Result<> PolicyFs::ReplaceGitFile(pid_t thread, const std::string& from, const std::string& to) {
  const Place source = TRY(Locate(from));
  const Place place = TRY(Locate(to));
  const auto read = [](const Place& at) {
    return ReadAll(OpenBeneath(at.folder.get(), at.name, O_RDONLY | O_NONBLOCK).get(), kMebibyte);
  };
  const std::string content = read(source).value_or("?");
  TRY(DenyIf(thread, "rename",
             CheckContent(context_.session, to, read(place).value_or(""), content)));
  const std::string temporary = Cat(place.name, ".", RandomHex(8));
  const mode_t mode = TRY(Stat(from)).st_mode & 0666;
  const UniqueFd file =
      OpenBeneath(place.folder.get(), temporary, O_WRONLY | O_CREAT | O_EXCL, mode);
  if (!file) return Errno();
  if (!WriteAll(file.get(), content) || renameat(place.folder.get(), temporary.c_str(),
                                                 place.folder.get(), place.name.c_str()) != 0) {
    const int code = errno;
    unlinkat(place.folder.get(), temporary.c_str(), 0);
    return Errno(code);
  }
  return CheckCall(unlinkat(source.folder.get(), source.name.c_str(), 0));
}

Result<> PolicyFs::Rename(pid_t thread, const std::string& from, const std::string& to,
                          unsigned flags) {
  if ((flags & ~unsigned{RENAME_NOREPLACE | RENAME_EXCHANGE}) != 0) return Errno(EINVAL);
  TRY(CheckMove(thread, from, to));
  if ((flags & RENAME_EXCHANGE) != 0) TRY(CheckMove(thread, to, from));
  if (ClassifyGitFile(context_.session.policy(), to) != GitFile::kOther) {
    return (flags & RENAME_EXCHANGE) != 0 ? Errno(EINVAL) : ReplaceGitFile(thread, from, to);
  }
  const Place source = TRY(Locate(from));
  const Place place = TRY(Locate(to));
  TRY(CheckCall(renameat2(source.folder.get(), source.name.c_str(), place.folder.get(),
                          place.name.c_str(), flags)));
  context_.NoteReplacement(to);
  FinishWriting(to);
  return {};
}

}  // namespace safehouse
