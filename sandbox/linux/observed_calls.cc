#include "sandbox/linux/observed_calls.h"

#include <sys/syscall.h>

namespace safehouse {
namespace {

using enum CallKind;

constexpr long kSysFaccessat2 = 439;
constexpr PathArgument kAt{0, 1};
constexpr PathArgument kPlain{-1, 0};

constexpr ObservedCall kCalls[] = {
    {SYS_openat, kOpen, "open", kAt, 2},
    {SYS_openat2, kOpenHow, "open", kAt, 2},
    {SYS_statx, kLook, "look", kAt, 2},
    {SYS_faccessat, kAccess, "access", kAt},
    {kSysFaccessat2, kAccess, "access", kAt, 3},
    {SYS_chdir, kLook, "enter", kPlain},
    {SYS_execve, kExecute, "exec", kPlain},
    {SYS_execveat, kExecute, "exec", kAt, 4},
    {SYS_mkdirat, kMakeDirectory, "mkdir", kAt},
    {SYS_mknodat, kMakeNode, "create", kAt},
    {SYS_symlinkat, kSymlink, "symlink", {1, 2}},
    {SYS_linkat, kLink, "link", kAt, 4, {2, 3}},
    {SYS_renameat, kRename, "rename", kAt, -1, {2, 3}},
    {SYS_renameat2, kRename, "rename", kAt, 4, {2, 3}},
    {SYS_unlinkat, kDelete, "delete", kAt},
    {SYS_truncate, kTruncate, "truncate", kPlain},
    {SYS_fchmodat, kChangeMetadata, "chmod", kAt},
    {kSysFchmodat2, kChangeMetadata, "chmod", kAt, 3},
    {SYS_fchownat, kChangeMetadata, "chown", kAt, 4},
    {SYS_utimensat, kChangeMetadata, "touch", kAt, 3},
    {SYS_setxattr, kChangeMetadata, "setxattr", kPlain},
    {SYS_lsetxattr, kChangeLinkMetadata, "setxattr", kPlain},
    {SYS_removexattr, kChangeMetadata, "setxattr", kPlain},
    {SYS_lremovexattr, kChangeLinkMetadata, "setxattr", kPlain},
    {SYS_bind, kBind, "create"},
    {SYS_connect, kConnect, "connect"},
    {SYS_kill, kKill, "signal"},
    {SYS_pidfd_send_signal, kKillByDescriptor, "signal"},
#ifdef SYS_open  // newer architectures have only the *at forms
    {SYS_open, kOpen, "open", kPlain, 1},
    {SYS_access, kAccess, "access", kPlain},
    {SYS_creat, kCreate, "open", kPlain},
    {SYS_mkdir, kMakeDirectory, "mkdir", kPlain},
    {SYS_mknod, kMakeNode, "create", kPlain},
    {SYS_symlink, kSymlink, "symlink", {-1, 1}},
    {SYS_link, kLink, "link", kPlain, -1, {-1, 1}},
    {SYS_rename, kRename, "rename", kPlain, -1, {-1, 1}},
    {SYS_unlink, kDelete, "delete", kPlain},
    {SYS_rmdir, kDelete, "delete", kPlain},
    {SYS_chmod, kChangeMetadata, "chmod", kPlain},
    {SYS_chown, kChangeMetadata, "chown", kPlain},
    {SYS_lchown, kChangeLinkMetadata, "chown", kPlain},
    {SYS_utime, kChangeMetadata, "touch", kPlain},
    {SYS_utimes, kChangeMetadata, "touch", kPlain},
    {SYS_futimesat, kChangeMetadata, "touch", kAt},
#endif
};

}  // namespace

std::span<const ObservedCall> ObservedCalls() { return kCalls; }

}  // namespace safehouse
