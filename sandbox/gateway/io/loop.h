#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <utility>

// Asio 1.22 needs <utility> before it, and does not know that clang has standard coroutines.
#define ASIO_HAS_CO_AWAIT 1
#define ASIO_HAS_STD_COROUTINE 1
#include <asio/awaitable.hpp>

#include "lib/base/unique_fd.h"

// The gateway's one event loop. Everything runs on its thread unless it says otherwise.
namespace safehouse::gateway {

template <typename T = void>
using Task = asio::awaitable<T>;
using Millis = std::chrono::milliseconds;

[[noreturn]] void RunLoop();

// Starts a task that nobody waits for.
void Spawn(Task<> task);

// From any thread.
void Post(std::function<void()> work);

Task<> Both(Task<> first, Task<> second);
Task<> Sleep(Millis duration);

// Lets other tasks run.
Task<> Yield();

// Runs `work` on another thread.
Task<> RunBlocking(std::function<void()> work);

// Owns a descriptor, which it makes non-blocking.
class Descriptor {
 public:
  explicit Descriptor(UniqueFd fd);
  virtual ~Descriptor();

  int fd() const;

  // False if interrupted or past the deadline.
  Task<bool> Readable();
  Task<bool> Writable();

  // Ends the waits in progress. With Abandon, all later ones fail too.
  void Interrupt();
  void Abandon();

  // Deadlines are checked a few times a second. Setting one is cheap.
  void SetDeadline(Millis from_now);
  void ClearDeadline();
  bool timed_out() const;

  struct State;

 private:
  std::unique_ptr<State> state_;
};

// Waits for either, and returns whether `first` has something to read before `second` does.
Task<bool> IsReadableFirst(Descriptor& first, Descriptor& second);

}  // namespace safehouse::gateway
