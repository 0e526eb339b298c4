#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <random>

namespace safehouse {

// Lets a background thread sleep until it has work, without polling.
class Alarm {
 public:
  // A ring that comes before the wait is not lost.
  void Ring() {
    const std::lock_guard lock(mutex_);
    rung_ = true;
    changed_.notify_one();
  }

  // By the wall clock, which goes on while a laptop sleeps.
  void Wait(std::optional<int64_t> until_micros) {
    std::unique_lock lock(mutex_);
    const auto rung = [&] { return rung_; };
    if (until_micros) {
      const std::chrono::system_clock::time_point until{std::chrono::microseconds(*until_micros)};
      changed_.wait_until(lock, until, rung);
    } else {
      changed_.wait(lock, rung);
    }
    rung_ = false;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool rung_ = false;
};

// Within a quarter of `seconds` either way, so that a fleet does not call at once.
inline int64_t JitteredMicros(int64_t seconds) {
  std::random_device random;
  return std::uniform_int_distribution<int64_t>(750'000, 1'250'000)(random) * seconds;
}

// Doubles from `first_seconds` with each failure after the first.
inline int64_t BackoffSeconds(int64_t failures, int64_t first_seconds, int64_t most_seconds) {
  return std::min(first_seconds << std::clamp<int64_t>(failures - 1, 0, 20), most_seconds);
}

}  // namespace safehouse
