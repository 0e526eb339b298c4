#include "sandbox/warden/linux/live_mounts.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include <cstdio>

#include "lib/base/process.h"
#include "lib/base/random.h"
#include "lib/ipc/handover.h"
#include "sandbox/linux/root_builder.h"

namespace safehouse {
namespace {

// Above all the FUSE device: while a child holds it, a dead warden's requests would never fail.
void CloseAllBut(const std::set<int>& kept) {
  unsigned from = 0;
  for (const int fd : kept) {
    if (static_cast<unsigned>(fd) > from) syscall(SYS_close_range, from, fd - 1, 0);
    from = static_cast<unsigned>(fd) + 1;
  }
  syscall(SYS_close_range, from, ~0U, 0);
}

// It asks no file system, since a mask may have lost the name that it stands for.
bool IsOnDeviceOf(int file, int other) {
  const auto device = [](int fd) {
    struct statx status {};
    statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status);
    return std::pair(status.stx_dev_major, status.stx_dev_minor);
  };
  return device(file) == device(other);
}

std::string SocketName(const std::string& path) { return Cat("socket-", StableDigest(path)); }

}  // namespace

LiveMounts::LiveMounts(Session& session)
    : session_(session),
      rename_guards_(session.setup().rename_guards().begin(),
                     session.setup().rename_guards().end()) {
  for (const v1::Mount& mount : session.setup().mounts()) {
    table_.Add(mount.kind(), mount.path(), mount.type(), mount.inode());
  }
}

void LiveMounts::Attach(Descriptors& descriptors) {
  user_namespace_ = std::move(descriptors[std::string(handover::kUserNamespace)]);
  mount_namespace_ = std::move(descriptors[std::string(handover::kMountNamespace)]);
  staging_ = std::move(descriptors[std::string(handover::kStagingMount)]);
  info_directory_.Reset(
      fcntl(descriptors[std::string(handover::kInfoDirectory)].get(), F_DUPFD_CLOEXEC, 0));
  if (session_.tier() != v1::TIER_BINDS_ONLY) return;
  if (const auto staging = OpenStaging()) {
    skeleton_.Reset(fcntl(staging->root(), F_DUPFD_CLOEXEC, 0));
  }
}

v1::Mount LiveMounts::Holding(std::string_view path) const {
  const std::lock_guard lock(mutex_);
  return table_.Holding(path);
}

v1::Mount::Kind LiveMounts::KindAt(std::string_view path) const {
  const std::lock_guard lock(mutex_);
  return table_.Holding(path).kind();
}

bool LiveMounts::HasMountBelow(std::string_view path) const {
  const std::lock_guard lock(mutex_);
  return table_.HasMountBelow(path);
}

bool LiveMounts::HasMountAtOrBelow(std::string_view path) const {
  const std::lock_guard lock(mutex_);
  return table_.HasMountAtOrBelow(path);
}

bool LiveMounts::IsHeldInPlace(std::string_view path) const {
  const std::lock_guard lock(mutex_);
  return rename_guards_.contains(path) || table_.mounts().contains(path);
}

bool LiveMounts::SkeletonHas(std::string_view path) const {
  return static_cast<bool>(OpenBeneath(skeleton_.get(), path));
}

Result<> LiveMounts::AddToSkeleton(std::string_view path) const {
  return InChild([&]() -> Result<> {
    TRY(EnterSession());
    return TRY(OpenStaging()).AddToRoot(path, S_IFDIR);
  });
}

Result<> LiveMounts::InChild(const std::function<Result<>()>& change) const {
  const pid_t child = fork();
  if (child < 0) return FailWithErrno("cannot change the session's mounts");
  if (child == 0) {
    CloseAllBut({user_namespace_.get(), mount_namespace_.get(), staging_.get()});
    const Result<> changed =
        setns(user_namespace_.get(), CLONE_NEWUSER) == 0 ? change() : FailWithErrno("setns");
    _exit(changed ? 0 : changed.error().system_code != 0 ? changed.error().system_code : EIO);
  }
  const int code = WaitForExit(child);
  return code == 0 ? Result<>() : FailWithCode(code, "cannot change the session's mounts");
}

Result<UniqueFd> LiveMounts::EnterSession() const {
  if (setns(mount_namespace_.get(), CLONE_NEWNS) != 0) return FailWithErrno("setns");
  return OpenFile("/", O_PATH | O_DIRECTORY);
}

Result<StagingMount> LiveMounts::OpenStaging() const {
  return StagingMount::Open(UniqueFd(dup(staging_.get())), session_.tier());
}

void LiveMounts::Remember(v1::Mount::Kind kind, const std::string& path, mode_t type) {
  struct stat status {};
  lstat(session_.HostPathOf(path).c_str(), &status);
  const std::lock_guard lock(mutex_);
  table_.Add(kind, path, type, status.st_ino);
}

Result<> LiveMounts::Mask(const std::string& path, mode_t type, bool keep_readable) {
  const v1::Mount holder = Holding(ParentOf(path));
  Strings to_guard;
  if (type == S_IFLNK) to_guard.push_back(path);
  for (std::string_view folder = ParentOf(path);
       holder.kind() == v1::Mount::WRITABLE && folder != holder.path(); folder = ParentOf(folder)) {
    to_guard.emplace_back(folder);
  }
  const bool bind = keep_readable && session_.tier() != v1::TIER_FULL;
  const auto cover = [&](int root, const StagingMount& staging) -> Result<> {
    const UniqueFd target = OpenBeneath(root, path);
    if (!target) return FailWithErrno("cannot find", path);
    // A mask moves with its folder, whose new names still need their guards.
    if (type == S_IFLNK ||
        (IsMountRoot(target.get()) && (bind || IsOnDeviceOf(target.get(), staging.root())))) {
      return {};
    }
    if (bind) {
      const UniqueFd copy = TRY(CloneMount(target.get(), {.read_only = true, .recursive = true}));
      return AttachMount(copy.get(), target.get());
    }
    // The name may have been another kind of file. Asking makes FUSE look it up again, and the
    // skeleton has to lose its placeholder.
    const mode_t earlier = FileType(path.substr(1), staging.root());
    if (session_.tier() != v1::TIER_FULL && (earlier == S_IFDIR) != (type == S_IFDIR)) {
      const std::string aside = Cat(ParentOf(path), "/", RandomHex(8));
      renameat(staging.root(), &path[1], staging.root(), &aside[1]);
    }
    return staging.Mask(path, type, target.get());
  };
  const auto change = [&]() -> Result<> {
    const UniqueFd root = TRY(EnterSession());
    const StagingMount staging = TRY(OpenStaging());
    // A closed folder that the host renames takes its mask along, which hides all that it holds.
    const auto hidden = std::find_if(to_guard.rbegin(), to_guard.rend(), [&](const auto& name) {
      const UniqueFd above = OpenBeneath(root.get(), name);
      return !has_masked_a_folder_ && IsMountRoot(above.get()) &&
             IsOnDeviceOf(above.get(), staging.root());
    });
    if (hidden == to_guard.rend()) TRY(cover(root.get(), staging));
    for (auto name = to_guard.rbegin(); name != hidden; ++name) {
      TRY(staging.GuardName(root.get(), holder.path(), *name));
    }
    return hidden == to_guard.rend() ? Result<>() : FailWithCode(EALREADY, "hidden already");
  };
  Result<> masked = InChild(change);
  const bool was_hidden = !masked && masked.error().system_code == EALREADY;
  // Even after a failure, which may have come after the mount.
  if (type == S_IFDIR && !bind && !was_hidden && holder.kind() == v1::Mount::WRITABLE) {
    has_masked_a_folder_ = true;
  }
  if (!masked && !was_hidden) return masked;
  if (masked && type != S_IFLNK) {
    Remember(bind ? v1::Mount::READ_ONLY : v1::Mount::ROOT, path, type);
  }
  const std::lock_guard lock(mutex_);
  rename_guards_.insert(to_guard.begin(), to_guard.end());
  return {};
}

// Only mounts of one's own namespace can be cloned, so first take a copy of the host's.
Result<UniqueFd> LiveMounts::CloneFromHost(const std::string& path, CloneOptions options) const {
  if (unshare(CLONE_NEWNS) != 0) return FailWithErrno("unshare");
  const UniqueFd host = TRY(OpenFile("/", O_PATH | O_DIRECTORY));
  const UniqueFd source = OpenBeneath(host.get(), session_.HostPathOf(path));
  if (!source) return FailWithErrno("cannot open", path);
  return CloneMount(source.get(), options);
}

Result<> LiveMounts::Expose(const std::string& path, mode_t type, bool writable) {
  const bool in_root = KindAt(ParentOf(path)) == v1::Mount::ROOT;
  const auto change = [&]() -> Result<> {
    const UniqueFd bind = TRY(CloneFromHost(path, {.read_only = !writable, .recursive = true}));
    const UniqueFd root = TRY(EnterSession());
    const StagingMount staging = TRY(OpenStaging());
    if (in_root) TRY(staging.AddToRoot(path, type));
    // A bind of a file that the host has replaced cannot be mounted over.
    if (type == S_IFREG) umount2(path.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW);
    return AttachMount(bind.get(), OpenBeneath(root.get(), path).get());
  };
  TRY(InChild(change));
  Remember(writable ? v1::Mount::WRITABLE : v1::Mount::READ_ONLY, path, type);
  return {};
}

// Landlock's list of sockets is fixed at launch, and the info directory is on it. So the socket is
// bound there, and a link to that is mounted in its usual place.
Result<> LiveMounts::ExposeSocket(const std::string& path) {
  const std::string name = SocketName(path);
  const std::string bound = JoinPath(kInfoDirectoryInside, name);
  const v1::Mount holder = Holding(path);
  WithdrawSocket(path);
  TRY(MakeMountPoint(info_directory_.get(), name, S_IFREG, 0));
  const auto change = [&]() -> Result<> {
    const UniqueFd socket = TRY(CloneFromHost(path, {.read_only = true}));
    struct stat status {};
    if (fstat(socket.get(), &status) != 0 || !S_ISSOCK(status.st_mode)) {
      return FailWithCode(ENOTSOCK, "cannot bind");
    }
    const UniqueFd root = TRY(EnterSession());
    TRY(AttachMount(socket.get(), OpenBeneath(root.get(), bound).get()));
    if (holder.kind() == v1::Mount::PRIVATE) {
      TRY(MakeMountPoint(OpenBeneath(root.get(), holder.path()).get(),
                         RelativeTo(path, holder.path()), S_IFREG, 0755));
    }
    if (ReadLink(path) == bound) return {};
    if (symlinkat(bound.c_str(), staging_.get(), name.c_str()) != 0 && errno != EEXIST) {
      return FailWithErrno("cannot link", path);
    }
    const UniqueFd link = TRY(CloneMount(OpenBeneath(staging_.get(), name).get()));
    return AttachMount(link.get(), OpenBeneath(root.get(), path).get());
  };
  TRY(InChild(change));
  Remember(v1::Mount::READ_ONLY, path, S_IFSOCK);
  return {};
}

// Removing a name takes its mounts off in every other namespace.
void LiveMounts::WithdrawSocket(const std::string& path) const {
  unlinkat(info_directory_.get(), SocketName(path).c_str(), 0);
}

void LiveMounts::Forget(const std::string& path) {
  const std::lock_guard lock(mutex_);
  if (!IsBind(table_.Holding(ParentOf(path)))) return;
  table_.RemoveAtAndBelow(path);
  std::erase_if(rename_guards_, [&](const std::string& guard) { return IsWithin(guard, path); });
}

}  // namespace safehouse
