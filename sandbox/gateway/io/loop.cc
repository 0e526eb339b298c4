#include "sandbox/gateway/io/loop.h"

#include <fcntl.h>

#include <asio/bind_cancellation_slot.hpp>
#include <asio/redirect_error.hpp>
#include <asio/thread_pool.hpp>

namespace safehouse::gateway {
namespace {

constexpr size_t kBlockingThreads = 8;

Task<> AsTask(std::function<void()> work) { co_return work(); }

}  // namespace

asio::io_context& Loop() {
  static auto* const loop = new asio::io_context(1);
  return *loop;
}

void Spawn(Task<> task) {
  asio::co_spawn(Loop(), std::move(task), [](const std::exception_ptr& exception) {
    // An exception is a bug, and ending the gateway fails closed.
    if (exception) std::rethrow_exception(exception);
  });
}

Task<> Sleep(Millis duration) {
  asio::steady_timer timer(Loop(), duration);
  asio::error_code ignored;
  co_await timer.async_wait(asio::redirect_error(asio::use_awaitable, ignored));
}

Task<> RunBlocking(std::function<void()> work) {
  static auto* const pool = new asio::thread_pool(kBlockingThreads);
  return asio::co_spawn(
      *pool, AsTask(std::move(work)),
      asio::bind_cancellation_slot(asio::cancellation_slot(), asio::use_awaitable));
}

Descriptor::Descriptor(UniqueFd fd) {
  fcntl(fd.get(), F_SETFL, O_NONBLOCK);
  asio::error_code error;
  state_->handle.assign(fd.get(), error);
  if (!error) fd.Release();
}

Task<bool> Descriptor::Wait(asio::posix::descriptor_base::wait_type readiness) {
  if (timed_out()) co_return false;
  asio::error_code error;
  co_await state_->handle.async_wait(readiness, asio::redirect_error(asio::use_awaitable, error));
  if (error) co_await asio::post(Loop(), asio::use_awaitable);  // throws if we were cancelled
  co_return !error;
}

void Descriptor::SetDeadline(Millis from_now) const {
  state_->timed_out = false;
  state_->deadline.expires_after(from_now);
  state_->deadline.async_wait([weak = std::weak_ptr(state_)](asio::error_code error) {
    // The descriptor may have closed, or got a later deadline, since the timer fired.
    const auto state = weak.lock();
    if (error || !state || state->deadline.expiry() > std::chrono::steady_clock::now()) return;
    state->timed_out = true;
    state->handle.cancel(error);
  });
}

}  // namespace safehouse::gateway
