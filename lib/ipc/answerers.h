#pragma once

#include <memory>
#include <string_view>

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"

// How a warden knows that somebody can answer, without calling the daemon. The daemon keeps a file
// locked while anyone follows the requests, and the lock goes with the daemon.
namespace safehouse {

enum class Answerer {
  kFollower,  // answers for every session
  kNotifier,  // answers for those whose policy sets `ask.notify`
};

bool IsPresent(std::string_view state_directory, Answerer answerer);

// For the daemon. The answerer is present until the last copy of the result is gone.
Result<std::shared_ptr<UniqueFd>> AnnouncePresence(std::string_view state_directory,
                                                   Answerer answerer);

}  // namespace safehouse
