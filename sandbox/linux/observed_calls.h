#pragma once

#include <span>
#include <string_view>

// The system calls that the seccomp filter shows to the warden, and where their arguments are.
namespace safehouse {

enum class CallKind {
  kOpen,
  kOpenHow,  // openat2: the flags are in memory
  kCreate,   // creat
  kLook,     // observed only without FUSE, where a closed path would otherwise just be missing
  kAccess,   // likewise
  kExecute,
  kMakeDirectory,
  kMakeNode,
  kSymlink,
  kLink,
  kRename,
  kDelete,
  kTruncate,
  kChangeMetadata,
  kChangeLinkMetadata,
  kBind,
  kConnect,
  kKill,
  kKillByDescriptor,
};

struct PathArgument {
  int directory = -1;  // index of the dirfd argument; -1: the working directory
  int path = -1;
};

struct ObservedCall {
  long number;
  CallKind kind;
  std::string_view label;  // the log's word for it
  PathArgument first{};
  int flags = -1;  // index of the open, AT_ or RENAME_ flags
  PathArgument second{};
};

std::span<const ObservedCall> ObservedCalls();

// Numbers that older headers lack. They are the same on every architecture.
inline constexpr long kSysFchmodat2 = 452;
inline constexpr long kSysSetxattrat = 463;
inline constexpr long kSysRemovexattrat = 466;
inline constexpr long kSysOpenTreeAttr = 467;
inline constexpr long kSysFileSetattr = 469;

}  // namespace safehouse
