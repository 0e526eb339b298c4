#include "sandbox/gateway/io/loop.h"

#include <fcntl.h>

#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/redirect_error.hpp>
#include <asio/steady_timer.hpp>
#include <asio/thread_pool.hpp>
#include <asio/use_awaitable.hpp>
#include <unordered_set>

namespace safehouse::gateway {
namespace {

using LoopClock = std::chrono::steady_clock;

constexpr Millis kDeadlineSweep{200};
constexpr size_t kBlockingThreads = 8;

asio::io_context& Loop() {
  static auto* const loop = new asio::io_context(1);
  return *loop;
}

// An exception is a bug, and ending the gateway fails closed.
void EndOnException(const std::exception_ptr& exception) {
  if (exception) std::rethrow_exception(exception);
}

Task<> WaitForTimer(asio::steady_timer& timer) {
  asio::error_code ignored;
  co_await timer.async_wait(asio::redirect_error(asio::use_awaitable, ignored));
}

Task<> RunThenSignal(Task<> task, bool& finished, asio::steady_timer& signal) {
  co_await std::move(task);
  finished = true;
  signal.cancel();
}

}  // namespace

struct Descriptor::State {
  asio::posix::stream_descriptor handle{Loop()};
  LoopClock::time_point deadline = LoopClock::time_point::max();
  bool timed_out = false;
  bool abandoned = false;

  static std::unordered_set<State*>& All() {
    static std::unordered_set<State*> all;
    return all;
  }

  void Interrupt() {
    asio::error_code ignored;
    handle.cancel(ignored);
  }

  Task<bool> Wait(asio::posix::descriptor_base::wait_type readiness) {
    if (timed_out || abandoned) co_return false;
    asio::error_code error;
    co_await handle.async_wait(readiness, asio::redirect_error(asio::use_awaitable, error));
    co_return !error;
  }
};

namespace {

Task<> SweepDeadlines() {
  for (;;) {
    co_await Sleep(kDeadlineSweep);
    const auto now = LoopClock::now();
    for (Descriptor::State* state : Descriptor::State::All()) {
      if (state->deadline > now || state->timed_out) continue;
      state->timed_out = true;
      state->Interrupt();
    }
  }
}

Task<> RaceToRead(Descriptor& runner, Descriptor& rival, Descriptor*& winner) {
  if (winner != nullptr) co_return;
  co_await runner.Readable();
  if (winner != nullptr) co_return;
  winner = &runner;
  rival.Interrupt();
}

}  // namespace

void RunLoop() {
  Spawn(SweepDeadlines());
  Loop().run();
  std::abort();
}

void Spawn(Task<> task) { asio::co_spawn(Loop(), std::move(task), &EndOnException); }

void Post(std::function<void()> work) { asio::post(Loop(), std::move(work)); }

Task<> Both(Task<> first, Task<> second) {
  bool finished = false;
  asio::steady_timer signal(Loop(), LoopClock::time_point::max());
  Spawn(RunThenSignal(std::move(second), finished, signal));
  co_await std::move(first);
  if (!finished) co_await WaitForTimer(signal);
}

Task<> Sleep(Millis duration) {
  asio::steady_timer timer(Loop(), duration);
  co_await WaitForTimer(timer);
}

Task<> Yield() { co_await asio::post(Loop(), asio::use_awaitable); }

Task<> RunBlocking(std::function<void()> work) {
  static auto* const pool = new asio::thread_pool(kBlockingThreads);
  asio::steady_timer signal(Loop(), LoopClock::time_point::max());
  asio::post(*pool, [&] {
    work();
    Post([&] { signal.cancel(); });
  });
  co_await WaitForTimer(signal);
}

Descriptor::Descriptor(UniqueFd fd) : state_(std::make_unique<State>()) {
  fcntl(fd.get(), F_SETFL, O_NONBLOCK);
  asio::error_code error;
  state_->handle.assign(fd.get(), error);
  if (!error) fd.Release();
  State::All().insert(state_.get());
}

Descriptor::~Descriptor() { State::All().erase(state_.get()); }

int Descriptor::fd() const { return state_->handle.native_handle(); }
Task<bool> Descriptor::Readable() { return state_->Wait(asio::posix::descriptor_base::wait_read); }
Task<bool> Descriptor::Writable() { return state_->Wait(asio::posix::descriptor_base::wait_write); }
void Descriptor::Interrupt() { state_->Interrupt(); }
bool Descriptor::timed_out() const { return state_->timed_out; }

void Descriptor::Abandon() {
  state_->abandoned = true;
  Interrupt();
}

void Descriptor::SetDeadline(Millis from_now) {
  state_->deadline = LoopClock::now() + from_now;
  state_->timed_out = false;
}

void Descriptor::ClearDeadline() {
  state_->deadline = LoopClock::time_point::max();
  state_->timed_out = false;
}

Task<bool> IsReadableFirst(Descriptor& first, Descriptor& second) {
  Descriptor* winner = nullptr;
  co_await Both(RaceToRead(first, second, winner), RaceToRead(second, first, winner));
  co_return winner == &first;
}

}  // namespace safehouse::gateway
