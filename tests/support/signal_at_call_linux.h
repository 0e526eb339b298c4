#pragma once

#include <optional>

#include "lib/base/process.h"

namespace safehouse::test {

// Sends `signal` as the program enters its `count`th call that changes a folder, and returns its
// exit status. Nothing if it ends before that.
std::optional<int> SignalAtCall(ProcessSpec spec, int count, int signal);

}  // namespace safehouse::test
