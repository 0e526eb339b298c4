#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <utility>

// Asio 1.22 needs <utility> before it, and does not know that clang has standard coroutines.
#define ASIO_HAS_CO_AWAIT 1
#define ASIO_HAS_STD_COROUTINE 1
#include <asio/experimental/awaitable_operators.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>

#include "lib/base/unique_fd.h"

// The gateway's one event loop. Everything runs on its thread unless it says otherwise.
namespace safehouse::gateway {

// `a && b` runs two tasks to their ends. `a || b` cancels the one that is left, by an exception.
using namespace asio::experimental::awaitable_operators;

template <typename T = void>
using Task = asio::awaitable<T>;
using Millis = std::chrono::milliseconds;

inline constexpr Millis kForever = std::chrono::years(100);

asio::io_context& Loop();

// Starts a task that nobody waits for.
void Spawn(Task<> task);

Task<> Sleep(Millis duration);

// Runs `work` on another thread. It cannot be cancelled.
Task<> RunBlocking(std::function<void()> work);

// Owns a descriptor, which it makes non-blocking. Copies share it.
class Descriptor {
 public:
  explicit Descriptor(UniqueFd fd);

  int fd() const { return state_->handle.native_handle(); }

  // False past the deadline.
  Task<bool> Readable() { return Wait(asio::posix::descriptor_base::wait_read); }
  Task<bool> Writable() { return Wait(asio::posix::descriptor_base::wait_write); }

  // It also binds the waits in progress.
  void SetDeadline(Millis from_now) const;
  bool timed_out() const { return state_->timed_out; }

 private:
  struct State {
    asio::posix::stream_descriptor handle{Loop()};
    asio::steady_timer deadline{Loop()};
    bool timed_out = false;
  };

  Task<bool> Wait(asio::posix::descriptor_base::wait_type readiness);

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace safehouse::gateway
