#include "sandbox/warden/fuse/policy_fs.h"

#include <climits>
#include <cstdio>

#include "lib/base/files.h"
#include "lib/base/random.h"
#include "lib/policy/rules.h"
#include "sandbox/guard/git_guard.h"
#include "sandbox/guard/parent_folders.h"
#include "sandbox/linux/mount_calls.h"
#include "sandbox/linux/processes.h"
#include "sandbox/warden/fuse/errno_result.h"
#include "sandbox/warden/fuse/git_command.h"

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

Result<PolicyFs::Place> PolicyFs::Locate(const std::string& path) const {
  const std::string host = context_.session.HostPathOf(path);
  Place place{OpenBeneath(context_.host_root.get(), ParentOf(host)), std::string(BaseName(host))};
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
    status.st_mode = ShownType(path, status.st_mode & S_IFMT) | (status.st_mode & 07777);
  }
  // No other owner exists in the session's namespace.
  static const std::pair owner(getuid(), getgid());
  std::tie(status.st_uid, status.st_gid) = owner;
  return status;
}

mode_t PolicyFs::TypeOf(const std::string& path) const {
  const Result<Place> place = Locate(path);
  return place ? ShownType(path, FileType(place->name, place->folder.get())) : 0;
}

// The kernel opens a FIFO without asking, and the reader of a closed one would wait for ever.
mode_t PolicyFs::ShownType(const std::string& path, mode_t type) const {
  return type == S_IFIFO && !context_.session.CanRead(path) ? S_IFREG : type;
}

Result<struct stat> PolicyFs::LookUp(pid_t thread, const std::string& path) {
  // The host cannot be asked about such a path, but the reader must hear that it is closed.
  if (path.size() >= PATH_MAX) TRY(Require(thread, "look", {FileAction::kRead, {path, S_IFDIR}}));
  const struct stat status = TRY(Stat(path));
  Session& session = context_.session;
  if (S_ISLNK(status.st_mode) || session.CanRead(path) || IsMountAncestor(path)) return status;
  const UpwardSearch search = session.WithEvaluator(
      [&](const Evaluator& evaluator) { return ClassifyUpwardSearch(evaluator, path); });
  if (search == UpwardSearch::kNone &&
      (!S_ISREG(status.st_mode) || session.CanRead(ParentOf(path)) || ShowsView(path))) {
    return status;
  }
  // Programs take a missing ~/.bashrc calmly, and complain of an unreadable one.
  v1::Denial denial = session.Explain(v1::OPERATION_READ, path);
  if (search == UpwardSearch::kNone && !denial.quiet()) return status;
  denial.set_quiet(denial.quiet() || search == UpwardSearch::kForWorkspace);
  context_.Refuse(thread, "look", std::move(denial));
  return Errno(ENOENT);
}

bool PolicyFs::ShowsView(const std::string& path) {
  return !IsOutOfSight(path) && context_.session.WithEvaluator([&](const Evaluator& evaluator) {
    return evaluator.FindViewRule(path) != nullptr;
  });
}

Result<struct stat> PolicyFs::ShownTo(pid_t thread, const std::string& path, struct stat status) {
  if (context_.session.CanRead(path)) return status;
  const auto view = ShowsView(path) && !Permits(v1::ACCESS_READ, path, S_IFREG)
                        ? views_.Find(context_, thread, path)
                        : std::nullopt;
  if (!view) return IsHiddenFromGit(thread, path) ? Errno(EACCES) : Stat(path);
  status.st_size = std::ssize(view->bytes);
  // Git saves this time in its index. The real one would hide the user's edits from their own git.
  if (view->is_for_git) --status.st_mtim.tv_sec;
  return status;
}

UniqueFd PolicyFs::OpenView(pid_t thread, const std::string& path, int flags) {
  if ((flags & (O_WRONLY | O_RDWR | O_TRUNC | kOpenedToExecute)) != 0) return {};
  // Asking may close the file, by its content.
  if (Permits(v1::ACCESS_READ, path, S_IFREG) || !ShowsView(path)) return {};
  return views_.Open(context_, thread, path);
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

// Under a private tree too, the host's files are hidden whatever the policy grants there.
bool PolicyFs::IsOutOfSight(const std::string& path) const {
  return IsKernelInterface(path) || context_.mounts.KindAt(path) == v1::Mount::PRIVATE;
}

bool PolicyFs::Permits(v1::Access access, const std::string& path, mode_t type) {
  if (IsOutOfSight(path)) return false;
  context_.secrets.ConsiderOnce(path, type);
  return context_.session.Decide(access, path).allowed;
}

Result<> PolicyFs::Require(pid_t thread, std::string_view label, const FileOperation& operation) {
  for (const Operand* operand : {&operation.file, &operation.destination}) {
    if (operand->path.empty() || !IsOutOfSight(operand->path)) continue;
    const bool reading = operation.action == FileAction::kRead;
    context_.Refuse(thread, label,
                    context_.session.Explain(reading ? v1::OPERATION_READ : v1::OPERATION_WRITE,
                                             operand->path));
    return Errno(EACCES);
  }
  // A file that could not be looked at must not pass unexamined if it can be reached a moment
  // later.
  if (operation.file.type == 0 ||
      (operation.action == FileAction::kExchange && operation.destination.type == 0)) {
    return Errno(ENOENT);
  }
  const int error = context_.Authorize(thread, label, operation, Witness::kPolicyFs).error;
  return error == 0 ? Result<>() : Errno(error);
}

Result<> PolicyFs::Access(pid_t thread, const std::string& path, int mask) {
  const mode_t type = TRY(Stat(path)).st_mode & S_IFMT;
  if (mask == F_OK || (mask == X_OK && type == S_IFDIR)) return {};
  const bool writing = (mask & W_OK) != 0;
  if (Permits(writing ? v1::ACCESS_WRITE : v1::ACCESS_READ, path, type)) {
    const Place place = TRY(Locate(path));
    return CheckCall(faccessat(place.folder.get(), place.name.c_str(), mask, 0));
  }
  const bool seems_open =
      type == S_IFDIR ? context_.session.WithEvaluator([&](const Evaluator& evaluator) {
        return LeadsToGrant(evaluator, writing ? v1::ACCESS_WRITE : v1::ACCESS_READ, path);
      })
                      : mask == R_OK && ShowsView(path) && views_.Find(context_, thread, path);
  if (seems_open) return {};
  v1::Denial denial =
      context_.session.Explain(writing ? v1::OPERATION_WRITE : v1::OPERATION_READ, path);
  context_.Refuse(thread, "access", std::move(denial));
  return Errno(EACCES);
}

Result<UniqueFd> PolicyFs::Open(pid_t thread, const std::string& path, int flags, mode_t mode) {
  const Operand file = Existing(path);
  if (file.type == 0) {
    if ((flags & O_CREAT) == 0) return Errno(ENOENT);
    TRY(Require(thread, "create", {FileAction::kCreate, {path, S_IFREG}}));
  } else if ((flags & (O_WRONLY | O_RDWR | O_TRUNC)) != 0) {
    TRY(Require(thread, "open", {FileAction::kOpenToWrite, file}));
  } else if ((flags & kOpenedToExecute) != 0) {
    TRY(Require(thread, "exec", {FileAction::kExecute, file}));
  } else {
    TRY(Require(thread, "open", {FileAction::kRead, file}));
  }
  if (file.type != 0 && file.type != S_IFREG) return Errno(EACCES);
  if (file.type != 0 && (flags & O_CREAT) != 0 && (flags & O_EXCL) != 0) return Errno(EEXIST);
  const int kept =
      (flags & (O_ACCMODE | O_APPEND | O_TRUNC | O_SYNC)) | (file.type == 0 ? O_CREAT | O_EXCL : 0);
  // Non-blocking, in case a FIFO has just taken the file's place.
  UniqueFd opened = context_.OpenOnHost(path, kept | O_NONBLOCK | O_NOCTTY, mode & 01777);
  // A file that has just appeared is unexamined. ESTALE makes the kernel start again.
  if (!opened) return Errno(errno == EEXIST && (flags & O_EXCL) == 0 ? ESTALE : errno);
  return opened;
}

Result<UniqueFd> PolicyFs::OpenDirectory(pid_t thread, const std::string& path) {
  // Bun opens each folder above the project and stops if it cannot. It can do without the listing.
  if (IsStrictlyWithin(context_.session.policy().workdir(), path) && IsClosed(path)) {
    return CheckOpened(OpenOnHost(path));
  }
  TRY(CheckListing(thread, path));
  return CheckOpened(context_.OpenOnHost(path, O_RDONLY | O_DIRECTORY));
}

Result<> PolicyFs::CheckListing(pid_t thread, const std::string& path) {
  return Require(thread, "list", {FileAction::kRead, {path, S_IFDIR}});
}

Result<> PolicyFs::CheckWrite(pid_t thread, const std::string& path,
                              std::optional<std::string_view> content) {
  // Spares every other write a copy of its bytes.
  if (ClassifyGitFile(context_.session.policy(), path) == GitFile::kOther) return {};
  return Require(thread, "write",
                 {FileAction::kWrite, {path, S_IFREG}, {}, std::optional<std::string>(content)});
}

void PolicyFs::FinishWriting(const std::string& path) { context_.secrets.NoteWritten(path); }

Result<UniqueFd> PolicyFs::OpenToChange(pid_t thread, const std::string& path, FileAction action,
                                        std::string_view label) {
  TRY(Require(thread, label, {action, Existing(path)}));
  return CheckOpened(OpenOnHost(path));
}

UniqueFd PolicyFs::HoldForRemoval(const std::string& path) const {
  if (ClassifyGitFile(context_.session.policy(), path) != GitFile::kOther) return {};
  return OpenOnHost(path);
}

Result<> PolicyFs::MakeNode(pid_t thread, const std::string& path, mode_t mode) {
  const mode_t type = mode & S_IFMT;
  if (type == S_IFCHR || type == S_IFBLK) return Errno(EPERM);
  TRY(Require(thread, type == S_IFDIR ? "mkdir" : "create", {FileAction::kCreate, {path, type}}));
  const Place place = TRY(Locate(path));
  return CheckCall(type == S_IFDIR
                       ? mkdirat(place.folder.get(), place.name.c_str(), mode & 03777)
                       : mknodat(place.folder.get(), place.name.c_str(), type | (mode & 01777), 0));
}

Result<> PolicyFs::MakeSymlink(pid_t thread, const std::string& path, const std::string& target) {
  TRY(Require(thread, "symlink", {FileAction::kCreate, {path, S_IFLNK}, {}, target}));
  const Place place = TRY(Locate(path));
  return CheckCall(symlinkat(target.c_str(), place.folder.get(), place.name.c_str()));
}

Result<> PolicyFs::MakeLink(pid_t thread, const std::string& from, const std::string& to) {
  TRY(Require(thread, "link", {FileAction::kLink, Existing(from), Existing(to)}));
  const Place source = TRY(Locate(from));
  const Place place = TRY(Locate(to));
  return CheckCall(
      linkat(source.folder.get(), source.name.c_str(), place.folder.get(), place.name.c_str(), 0));
}

Result<> PolicyFs::Remove(pid_t thread, const std::string& path, bool directory) {
  TRY(Require(thread, "delete", {FileAction::kDelete, Existing(path)}));
  if (IsMountAncestor(path)) return Errno(EBUSY);
  const Place place = TRY(Locate(path));
  return CheckCall(unlinkat(place.folder.get(), place.name.c_str(), directory ? AT_REMOVEDIR : 0));
}

// Everything under a folder gets a new name with it, and no new name may have a better verdict.
Result<> PolicyFs::CheckMovedContents(pid_t thread, const Operand& from, const std::string& to,
                                      size_t& budget) {
  const auto rules_differ = [&](const Evaluator& evaluator) {
    return std::any_of(evaluator.rules().begin(), evaluator.rules().end(), [&](const auto* rule) {
      return (rule->effect() == v1::FileRule::DENY || !rule->except().empty() ||
              rule->only_itself()) &&
             (MayStartBelow(*rule, from.path) || MayStartBelow(*rule, to));
    });
  };
  if (from.type != S_IFDIR || !context_.session.WithEvaluator(rules_differ)) return {};
  const auto entries = ListDirectory(context_.OpenOnHost(from.path, O_RDONLY | O_DIRECTORY));
  if (!entries || entries->size() > budget) return Errno(EXDEV);  // mv then copies, name by name
  budget -= entries->size();
  for (const DirectoryEntry& entry : *entries) {
    const FileOperation move{FileAction::kMoveWithFolder,
                             {JoinPath(from.path, entry.name), entry.type},
                             {JoinPath(to, entry.name)}};
    TRY(Require(thread, "rename", move));
    TRY(CheckMovedContents(thread, move.file, move.destination.path, budget));
  }
  return {};
}

// The bytes that were checked go into a new file, since the session may still have the old one
// open.
Result<> PolicyFs::ReplaceGitFile(const Place& source, const Place& place,
                                  std::string_view content) {
  const int folder = place.folder.get();
  const std::string temporary = Cat(place.name, ".", RandomHex(8));
  struct stat status {};
  TRY(CheckCall(fstatat(source.folder.get(), source.name.c_str(), &status, AT_SYMLINK_NOFOLLOW)));
  const UniqueFd file = TRY(CheckOpened(
      OpenBeneath(folder, temporary, O_WRONLY | O_CREAT | O_EXCL, status.st_mode & 0666)));
  if (!WriteAll(file.get(), content) ||
      renameat(folder, temporary.c_str(), folder, place.name.c_str()) != 0) {
    const int code = errno;
    unlinkat(folder, temporary.c_str(), 0);
    return Errno(code);
  }
  return CheckCall(unlinkat(source.folder.get(), source.name.c_str(), 0));
}

Result<> PolicyFs::Rename(pid_t thread, const std::string& from, const std::string& to,
                          unsigned flags) {
  if ((flags & ~unsigned{RENAME_NOREPLACE | RENAME_EXCHANGE}) != 0) return Errno(EINVAL);
  const bool exchange = (flags & RENAME_EXCHANGE) != 0;
  const FileOperation move =
      exchange ? FileOperation{FileAction::kExchange, Existing(from), Existing(to)}
               : context_.DescribeRename(Existing(from), Existing(to));
  TRY(Require(thread, "rename", move));
  if (IsMountAncestor(from) || IsMountAncestor(to)) return Errno(EBUSY);
  size_t budget = kMaxCheckedInMove;
  TRY(CheckMovedContents(thread, move.file, to, budget));
  if (exchange) TRY(CheckMovedContents(thread, move.destination, from, budget));
  const Place source = TRY(Locate(from));
  const Place place = TRY(Locate(to));
  if (move.content) return ReplaceGitFile(source, place, *move.content);
  Result<> renamed = CheckCall(renameat2(source.folder.get(), source.name.c_str(),
                                         place.folder.get(), place.name.c_str(), flags));
  FinishWriting(to);
  return renamed;
}

}  // namespace safehouse
