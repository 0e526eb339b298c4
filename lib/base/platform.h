#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <string_view>

#include "lib/base/result.h"

// Operations that Linux and macOS spell differently. The build picks platform_<system>.cc.
namespace safehouse {

#ifdef __APPLE__
inline constexpr bool kIsDarwin = true;
#else
inline constexpr bool kIsDarwin = false;
#endif

// The running program, links resolved.
Result<std::string> ExecutablePath();

// Calls `use` with a short path to `name` in `directory`, and returns its errno value or 0.
int WithShortName(int directory, std::string_view name,
                  const std::function<int(const std::string&)>& use);

// Safe between fork and exec.
void CloseDescriptorsFrom(int first);

char** ProcessEnvironment();

// The effective user at the other end of a connected Unix socket.
Result<uid_t> PeerUser(int socket);

}  // namespace safehouse
