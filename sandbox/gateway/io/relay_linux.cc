#include <fcntl.h>

#include <array>
#include <vector>

#include "sandbox/gateway/io/relay.h"

namespace safehouse::gateway {
namespace {

// Pipe memory counts against a quota that all the user's programs share, so a few pipes are lent
// to whichever connections have bytes in flight.
constexpr size_t kMaxPipes = 8;
constexpr int kPipeBytes = 1 << 20;

class BorrowedPipe {
 public:
  BorrowedPipe() {
    if (!Spare().empty()) {
      ends_ = std::move(Spare().back());
      Spare().pop_back();
    } else if (std::array<int, 2> ends{}; lent < kMaxPipes && pipe2(ends.data(), O_NONBLOCK) == 0) {
      ends_ = {UniqueFd(ends[0]), UniqueFd(ends[1])};
      fcntl(ends[0], F_SETPIPE_SZ, kPipeBytes);
    }
    if (ends_[0]) ++lent;
  }

  ~BorrowedPipe() {
    if (!ends_[0]) return;
    --lent;
    // One that still holds a connection's bytes must never serve another.
    if (held_ == 0) Spare().push_back(std::move(ends_));
  }

  explicit operator bool() const { return static_cast<bool>(ends_[0]); }
  size_t held() const { return held_; }

  ssize_t FillFrom(int socket) {
    const ssize_t count =
        splice(socket, nullptr, ends_[1].get(), nullptr, kPipeBytes, SPLICE_F_NONBLOCK);
    if (count > 0) held_ += static_cast<size_t>(count);
    return count;
  }

  ssize_t DrainTo(int socket) {
    const ssize_t count =
        splice(ends_[0].get(), nullptr, socket, nullptr, held_, SPLICE_F_NONBLOCK);
    if (count > 0) held_ -= static_cast<size_t>(count);
    return count;
  }

 private:
  using Ends = std::array<UniqueFd, 2>;

  static std::vector<Ends>& Spare() {
    static std::vector<Ends> spare;
    return spare;
  }

  static inline size_t lent = 0;
  Ends ends_;
  size_t held_ = 0;
};

}  // namespace

Task<Moved> MoveInKernel(Stream& from, Stream& to) {
  const bool readable = co_await from.Readable();
  if (!readable) co_return Moved::kFailed;
  BorrowedPipe pipe;
  if (!pipe) co_return Moved::kUnavailable;
  const ssize_t count = pipe.FillFrom(from.fd());
  if (count <= 0) co_return count == 0 || errno == EAGAIN ? Moved::kUnavailable : Moved::kFailed;
  if (from.traffic != nullptr) from.traffic->received += pipe.held();
  if (to.traffic != nullptr) to.traffic->sent += pipe.held();
  while (pipe.held() > 0) {
    if (pipe.DrainTo(to.fd()) > 0) continue;
    if (errno != EAGAIN) co_return Moved::kFailed;
    const bool writable = co_await to.Writable();
    if (!writable) co_return Moved::kFailed;
  }
  co_return Moved::kSome;
}

}  // namespace safehouse::gateway
