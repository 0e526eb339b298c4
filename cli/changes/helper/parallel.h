#pragma once

#include <cstddef>
#include <functional>

#include "lib/base/result.h"

namespace safehouse::copy {

// Calls `work` with each index below `count`, from several threads. The first failure stops it.
Result<> ForEachInParallel(size_t count, const std::function<Result<>(size_t)>& work);

}  // namespace safehouse::copy
