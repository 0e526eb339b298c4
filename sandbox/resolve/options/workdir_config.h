#pragma once

#include "sandbox/resolve/options/options.h"

namespace safehouse {

// Agent Safehouse's `<workdir>/.safehouse`: decides whether it is trusted, keeps the list of
// trusted directories, and adds what the file says to `options`.
Result<> ApplyWorkdirConfig(const Arguments& arguments, LaunchOptions& options);

}  // namespace safehouse
