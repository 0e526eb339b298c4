#include "sandbox/linux/mount_calls.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/base/paths.h"

namespace safehouse {
namespace {

UniqueFd AsDescriptor(long result) { return UniqueFd(static_cast<int>(result)); }

Result<> SetAttributes(int mount, uint64_t set, bool recursive) {
  mount_attr attributes{};
  attributes.attr_set = set;
  if (syscall(SYS_mount_setattr, mount, "", AT_EMPTY_PATH | (recursive ? AT_RECURSIVE : 0),
              &attributes, sizeof attributes) != 0) {
    return FailWithErrno("cannot restrict a mount");
  }
  return {};
}

}  // namespace

Result<UniqueFd> NewFileSystem(const char* type, const MountOptions& options, bool devices) {
  const UniqueFd context = AsDescriptor(syscall(SYS_fsopen, type, FSOPEN_CLOEXEC));
  if (!context) return FailWithErrno("cannot mount", type);
  for (const auto& [key, value] : options) {
    if (syscall(SYS_fsconfig, context.get(),
                value.empty() ? FSCONFIG_SET_FLAG : FSCONFIG_SET_STRING, key,
                value.empty() ? nullptr : value.c_str(), 0) != 0) {
      return FailWithErrno("cannot mount", type);
    }
  }
  if (syscall(SYS_fsconfig, context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0) {
    return FailWithErrno("cannot mount", type);
  }
  UniqueFd mount = AsDescriptor(syscall(SYS_fsmount, context.get(), FSMOUNT_CLOEXEC,
                                        MOUNT_ATTR_NOSUID | (devices ? 0 : MOUNT_ATTR_NODEV)));
  if (!mount) return FailWithErrno("cannot mount", type);
  return mount;
}

Result<UniqueFd> CloneMount(int source, CloneOptions options) {
  UniqueFd mount = AsDescriptor(syscall(
      SYS_open_tree, source, "",
      OPEN_TREE_CLONE | O_CLOEXEC | AT_EMPTY_PATH | (options.recursive ? AT_RECURSIVE : 0)));
  if (!mount) return FailWithErrno("cannot bind");
  TRY(SetAttributes(mount.get(),
                    MOUNT_ATTR_NOSUID | (options.devices ? 0U : MOUNT_ATTR_NODEV) |
                        (options.read_only ? MOUNT_ATTR_RDONLY : 0U),
                    options.recursive));
  return mount;
}

Result<> AttachMount(int mount, int target) {
  if (syscall(SYS_move_mount, mount, "", target, "",
              MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) != 0) {
    return FailWithErrno("cannot attach a mount");
  }
  return {};
}

Result<> MakeReadOnly(int mount) { return SetAttributes(mount, MOUNT_ATTR_RDONLY, false); }

bool IsMountRoot(int fd) {
  struct statx status {};
  return statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status) == 0 &&
         (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

Result<> MakeMountPoint(int directory, std::string_view path, mode_t type, mode_t directory_mode) {
  if (path.empty() || path == "/") return {};
  const std::string_view parent_path =
      path.find('/') == std::string_view::npos ? "" : ParentOf(path);
  UniqueFd parent = OpenBeneath(directory, parent_path);
  if (!parent && errno == ENOENT) {
    TRY(MakeMountPoint(directory, parent_path, S_IFDIR, directory_mode));
    parent = OpenBeneath(directory, parent_path);
  }
  const std::string name(BaseName(path));
  const int result = !parent           ? -1
                     : type == S_IFDIR ? mkdirat(parent.get(), name.c_str(), directory_mode)
                                       : mknodat(parent.get(), name.c_str(), S_IFREG, 0);
  if (result != 0 && errno != EEXIST) return FailWithErrno("cannot make a mount point for", path);
  return {};
}

}  // namespace safehouse
