#include "sandbox/gateway/io/stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <array>

#include "lib/base/strings.h"

namespace safehouse::gateway {
namespace {

// One TLS record. A connection holds memory only while its other side is slow to take it.
constexpr size_t kReadBytes = size_t{16} * 1024;
constexpr Millis kFarewellTime{1000};

std::string DescribeTlsFailure(const SSL* tls) {
  const long verified = SSL_get_verify_result(tls);
  if (verified != X509_V_OK) return X509_verify_cert_error_string(verified);
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  return reason == nullptr ? "the handshake was cut short" : reason;
}

}  // namespace

Stream::Stream(UniqueFd socket) : Descriptor(std::move(socket)) {
  const int on = 1;
  setsockopt(fd(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(fd(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
}

Stream::~Stream() { SSL_free(tls_); }

Stream::Next Stream::AfterTlsCall(int result) {
  switch (SSL_get_error(tls_, result)) {
    case SSL_ERROR_NONE:
      return Next::kDone;
    case SSL_ERROR_WANT_READ:
      if (SSL_get_rfd(tls_) == fd()) return Next::kRead;
      // The bytes read before StartTls are used up.
      return SSL_set_rfd(tls_, fd()) == 1 ? Next::kRetry : Next::kStop;
    case SSL_ERROR_WANT_WRITE:
      return Next::kWrite;
    case SSL_ERROR_ZERO_RETURN:
      ended_ = true;
      return Next::kStop;
    default:
      return Next::kStop;
  }
}

Task<bool> Stream::WaitFor(Next next) {
  if (next == Next::kRead) co_return co_await Readable();
  if (next == Next::kWrite) co_return co_await Writable();
  co_return next == Next::kRetry;
}

Stream::Next Stream::ReadOnce() {
  static std::array<char, kReadBytes> scratch;
  size_t count = 0;
  if (is_tls()) {
    ERR_clear_error();
    const Next next = AfterTlsCall(SSL_read_ex(tls_, scratch.data(), scratch.size(), &count));
    if (next != Next::kDone) return next;
  } else {
    const ssize_t result = read(fd(), scratch.data(), scratch.size());
    ended_ = result == 0;
    if (result <= 0) return !ended_ && errno == EAGAIN ? Next::kRead : Next::kStop;
    count = static_cast<size_t>(result);
  }
  input.append(scratch.data(), count);
  if (traffic != nullptr) traffic->received += count;
  return Next::kDone;
}

Stream::Next Stream::WriteOnce(std::string_view& bytes) {
  size_t count = 0;
  if (is_tls()) {
    ERR_clear_error();
    const Next next = AfterTlsCall(SSL_write_ex(tls_, bytes.data(), bytes.size(), &count));
    if (next != Next::kDone) return next;
  } else {
    const ssize_t result = write(fd(), bytes.data(), bytes.size());
    if (result < 0) return errno == EAGAIN ? Next::kWrite : Next::kStop;
    count = static_cast<size_t>(result);
  }
  bytes.remove_prefix(count);
  if (traffic != nullptr) traffic->sent += count;
  return Next::kDone;
}

Task<bool> Stream::Fill() {
  // Gives other connections a turn now and then, however fast this one is.
  if (++operations_ % 16 == 0) co_await asio::post(Loop(), asio::use_awaitable);
  while (!timed_out()) {
    const Next next = ReadOnce();
    if (next == Next::kDone) co_return true;
    input.shrink_to_fit();
    const bool ready = co_await WaitFor(next);
    if (!ready) break;
  }
  co_return false;
}

Task<bool> Stream::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const Next next = WriteOnce(bytes);
    if (next == Next::kDone) continue;
    const bool ready = co_await WaitFor(next);
    if (!ready) co_return false;
  }
  co_return true;
}

Task<Result<>> Stream::StartTls(SSL* tls) {
  tls_ = tls;
  BIO* early = BIO_new(BIO_s_mem());
  BIO_write(early, input.data(), static_cast<int>(input.size()));
  input.clear();
  SSL_set_bio(tls_, early, BIO_new_socket(fd(), BIO_NOCLOSE));
  for (;;) {
    ERR_clear_error();
    const Next next = AfterTlsCall(SSL_do_handshake(tls_));
    if (next == Next::kDone) co_return Result<>();
    const bool ready = co_await WaitFor(next);
    if (!ready) co_return Fail(timed_out() ? "the handshake timed out" : DescribeTlsFailure(tls_));
  }
}

Task<> Stream::EndWriting() {
  while (is_tls() && SSL_is_init_finished(tls_) == 1) {
    ERR_clear_error();
    const int result = SSL_shutdown(tls_);
    if (result >= 0 || SSL_get_error(tls_, result) != SSL_ERROR_WANT_WRITE) break;
    const bool ready = co_await Writable();
    if (!ready) break;
  }
  shutdown(fd(), SHUT_WR);
}

Task<> Stream::SendFarewell(std::string message) {
  SetDeadline(kFarewellTime);
  bool open = co_await Write(message);
  co_await EndWriting();
  while (open) {
    input.clear();
    open = co_await Fill();
  }
}

void Stream::ResetOnClose() {
  const linger at_once{1, 0};
  setsockopt(fd(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

bool Stream::IsQuiet() const {
  char byte = 0;
  return input.empty() && recv(fd(), &byte, 1, MSG_PEEK) < 0 && errno == EAGAIN;
}

}  // namespace safehouse::gateway
