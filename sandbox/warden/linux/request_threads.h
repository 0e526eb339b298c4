#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

namespace safehouse {

// Keeps a slow or waiting request from holding up the others in its queue. One thread takes the
// requests in turn, which is fastest. If one of them keeps that thread for 10 to 20 ms, a
// new thread takes over the queue, and the old one ends with its request.
//
// It must last until the process exits.
class RequestThreads {
 public:
  // `loop` receives requests and gives each to Handle. It returns as soon as Handle says false.
  void Start(const std::function<void()>& loop);

  // Returns whether this thread still serves the queue.
  template <typename Request>
  bool Handle(Request request) {
    uint32_t turn = ++turn_;
    turn_.notify_one();
    request();
    return turn_.compare_exchange_strong(turn, turn + 1);
  }

 private:
  std::atomic<uint32_t> turn_ = 0;  // odd while the serving thread is busy
};

}  // namespace safehouse
