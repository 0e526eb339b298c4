#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "lib/base/result.h"

// What the client and the daemon agree on besides the RPCs.
//
// The life cycle: a daemon holds a POSIX lock on daemon.lock for as long as it lives, so there is
// at most one, its pid can be asked of the kernel, and no pid file can go stale. Only the holder
// replaces the socket. A client that finds nobody listening takes start.lock, looks again, and
// starts a daemon; the others wait on that lock and then connect. Each call names the build that
// the client expects. A daemon of another build refuses the call, and the client stops it with
// SIGTERM, which every version understands, and starts its own.
namespace safehouse {

// Request metadata.
inline constexpr std::string_view kTokenKey = "safehouse-token";
inline constexpr std::string_view kBuildKey = "safehouse-build";
// Trailing metadata. The status message holds the cause; the fix is percent-encoded likewise.
inline constexpr std::string_view kFixKey = "safehouse-fix";
inline constexpr std::string_view kSystemCodeKey = "safehouse-errno";
inline constexpr std::string_view kOtherBuildPidKey = "safehouse-other-build-pid";
// With that one, if a service manager decides which build starts next.
inline constexpr std::string_view kActivatedKey = "safehouse-socket-activated";

inline constexpr size_t kMaxRpcBytes = size_t{64} << 20;

std::string DaemonSocketPath(std::string_view state_directory);
std::string DaemonLockPath(std::string_view state_directory);
std::string DaemonLogPath(std::string_view state_directory);

// Creates the directory if need be. Refuses one that is another user's, or that others could have
// written to; takes away their permission to look.
Result<> PrepareStateDirectory(const std::string& state_directory);

// Whichever program needs the token first creates it. It outlives daemons, so that a client can
// send it to one that a service manager has yet to start.
Result<std::string> LoadToken(std::string_view state_directory);

// Identifies the safehoused file of this installation, and so its built-in policies too.
Result<std::string> InstalledDaemonBuild();

// The holder of daemon.lock, or 0. Never call it while holding that lock, which it would release.
Result<pid_t> RunningDaemon(std::string_view state_directory);

// SIGTERM, then SIGKILL if that takes too long. Does nothing once `pid` no longer holds the lock.
Result<> EndDaemon(std::string_view state_directory, pid_t pid);

}  // namespace safehouse
