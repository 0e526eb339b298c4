#include "sandbox/warden/linux/request_threads.h"

#include <chrono>
#include <thread>

namespace safehouse {

void RequestThreads::Start(const std::function<void()>& loop) {
  constexpr std::chrono::milliseconds kPatience{2};
  std::thread(loop).detach();
  std::thread([this, loop, kPatience] {
    for (;;) {
      uint32_t turn = turn_;
      std::this_thread::sleep_for(kPatience);
      if (turn % 2 == 0) {
        turn_.wait(turn);
      } else if (turn_.compare_exchange_strong(turn, turn + 1)) {
        std::thread(loop).detach();
      }
    }
  }).detach();
}

}  // namespace safehouse
