#include "sandbox/warden/linux/request_threads.h"

#include <chrono>
#include <system_error>
#include <thread>

namespace safehouse {
namespace {

// A build can use up the user's processes for a moment, and that must not end its session.
bool TryToStart(const std::function<void()>& loop) {
  try {
    std::thread(loop).detach();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace

void RequestThreads::Start(const std::function<void()>& loop) {
  constexpr std::chrono::milliseconds kPatience{10};
  std::thread(loop).detach();
  std::thread([this, loop, kPatience] {
    for (;;) {
      uint32_t turn = turn_;
      std::this_thread::sleep_for(kPatience);
      if (turn % 2 == 0) {
        turn_.wait(turn);
      } else if (turn_.compare_exchange_strong(turn, turn + 1)) {
        while (!TryToStart(loop)) std::this_thread::sleep_for(kPatience);
      }
    }
  }).detach();
}

}  // namespace safehouse
