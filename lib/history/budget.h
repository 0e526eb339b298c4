#pragma once

#include <cstdint>
#include <string>

#include "lib/base/unique_fd.h"

// Keeps the store of lib/history/store.h within its size, and off a full disk.
namespace safehouse {

// What a saved file counts for.
uint64_t CostOfSaving(uint64_t size);

// What the disk that holds `path` can take before it is nearly full. Negative if it is already.
int64_t SpareBytes(const std::string& path);

// Counts `added_bytes`. Then, if the store is past `max_bytes` or the disk is nearly full, removes
// saved files, the largest and oldest first. It leaves the history called `spared` alone.
void KeepHistoryWithinBudget(const std::string& store, uint64_t added_bytes, uint64_t max_bytes,
                             std::string_view spared = {});

// Waits for any pruning to finish, and holds the next back while the result is open.
UniqueFd LockHistoryBudget(const std::string& store);

}  // namespace safehouse
