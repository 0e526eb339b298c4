#pragma once

#include <vector>

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"

// The sockets through which a session reaches its gateway. They exist before the command does, so
// that its first request waits and does not fail.
namespace safehouse {

// In a new network namespace whose loopback is up: makes every address local, and returns the
// resolver's socket and the namespace. Fails on macOS, which has none.
Result<std::vector<UniqueFd>> PrepareNamespace();

}  // namespace safehouse
