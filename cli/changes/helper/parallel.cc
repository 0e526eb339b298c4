#include "cli/changes/helper/parallel.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace safehouse::copy {

Result<> ForEachInParallel(size_t count, const std::function<Result<>(size_t)>& work) {
  // More threads than this only queue for the file system's locks.
  constexpr size_t kMostThreads = 8;
  const size_t threads =
      std::min<size_t>({std::thread::hardware_concurrency(), kMostThreads, count});
  std::atomic<size_t> next = 0;
  std::atomic<bool> failed = false;
  Result<> outcome;
  const auto drain = [&] {
    for (size_t index = next++; index < count && !failed; index = next++) {
      Result<> done = work(index);
      if (!done && !failed.exchange(true)) outcome = std::move(done);
    }
  };
  std::vector<std::thread> others;
  for (size_t i = 1; i < threads; ++i) others.emplace_back(drain);
  drain();
  for (std::thread& other : others) other.join();
  return outcome;
}

}  // namespace safehouse::copy
