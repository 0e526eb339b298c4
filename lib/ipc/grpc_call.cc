#include "lib/ipc/grpc_call.h"

#include <nghttp2/nghttp2.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <memory>

#include "lib/base/percent.h"
#include "lib/base/strings.h"
#include "lib/base/unique_fd.h"
#include "lib/ipc/daemon_contract.h"

namespace safehouse {
namespace {

// A compression flag, then a big-endian length.
constexpr size_t kMessagePrefixBytes = 5;
constexpr int32_t kReceiveWindowBytes = 1 << 24;

std::string_view AsText(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

nghttp2_nv HeaderField(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

Failure CutOff() { return FailWithCode(ECONNRESET, "lost the connection to the daemon"); }

Failure SocketFailure() {
  return errno == EAGAIN ? FailWithCode(ETIMEDOUT, "the daemon does not answer") : CutOff();
}

class Http2Exchange {
 public:
  Http2Exchange(int socket, const GrpcCall& call) : socket_(socket), call_(call) {}

  Result<GrpcMetadata> Run() {
    TRY(Submit());
    TRY(Flush());
    if (call_.meanwhile) call_.meanwhile();
    while (!closed_) {
      TRY(Flush());
      TRY(Receive());
      TRY(DeliverMessages());
    }
    if (!metadata_.contains("grpc-status")) return CutOff();
    return std::move(metadata_);
  }

 private:
  static Http2Exchange& Self(void* self) { return *static_cast<Http2Exchange*>(self); }

  static int OnHeader(nghttp2_session*, const nghttp2_frame*, const uint8_t* name, size_t name_size,
                      const uint8_t* value, size_t value_size, uint8_t, void* self) {
    Self(self).metadata_.emplace(AsText(name, name_size),
                                 PercentDecoded(AsText(value, value_size)));
    return 0;
  }

  static int OnData(nghttp2_session*, uint8_t, int32_t, const uint8_t* data, size_t size,
                    void* self) {
    Self(self).incoming_ += AsText(data, size);
    return 0;
  }

  static int OnClose(nghttp2_session*, int32_t, uint32_t, void* self) {
    Self(self).closed_ = true;
    return 0;
  }

  static ssize_t ProvideBody(nghttp2_session*, int32_t, uint8_t* into, size_t room, uint32_t* flags,
                             nghttp2_data_source*, void* self) {
    std::string_view& unsent = Self(self).unsent_;
    const size_t size = std::min(room, unsent.size());
    std::memcpy(into, unsent.data(), size);
    unsent.remove_prefix(size);
    if (unsent.empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(size);
  }

  Result<> OpenSession() {
    nghttp2_session_callbacks* callbacks = nullptr;
    if (nghttp2_session_callbacks_new(&callbacks) != 0) return Fail("out of memory");
    nghttp2_session_callbacks_set_on_header_callback(callbacks, OnHeader);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, OnData);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, OnClose);
    nghttp2_session* session = nullptr;
    const int status = nghttp2_session_client_new(&session, callbacks, this);
    nghttp2_session_callbacks_del(callbacks);
    if (status != 0) return Fail("out of memory");
    session_.reset(session);
    return {};
  }

  Result<> Submit() {
    TRY(OpenSession());
    body_.assign(1, '\0');
    for (const int shift : {24, 16, 8, 0})
      body_ += static_cast<char>(call_.request.size() >> shift);
    body_ += call_.request;
    unsent_ = body_;

    const std::string path = Cat("/", call_.method);
    std::vector<nghttp2_nv> fields{HeaderField(":method", "POST"),
                                   HeaderField(":scheme", "http"),
                                   HeaderField(":path", path),
                                   HeaderField(":authority", "localhost"),
                                   HeaderField("content-type", "application/grpc"),
                                   HeaderField("te", "trailers")};
    for (const auto& [name, value] : call_.metadata) fields.push_back(HeaderField(name, value));
    // Wide windows let a large policy arrive without a round trip.
    const nghttp2_settings_entry window{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kReceiveWindowBytes};
    const nghttp2_data_provider body{{}, ProvideBody};
    nghttp2_session* session = session_.get();
    if (nghttp2_submit_settings(session, 0, &window, 1) != 0 ||
        nghttp2_session_set_local_window_size(session, 0, 0, kReceiveWindowBytes) != 0 ||
        nghttp2_submit_request(session, nullptr, fields.data(), fields.size(), &body, nullptr) <
            0) {
      return Fail("cannot prepare a request to the daemon");
    }
    return {};
  }

  Result<> Flush() {
    std::string frames;
    const uint8_t* piece = nullptr;
    for (ssize_t size = 0; (size = nghttp2_session_mem_send(session_.get(), &piece)) > 0;) {
      frames += AsText(piece, static_cast<size_t>(size));
    }
    for (std::string_view rest = frames; !rest.empty();) {
      const ssize_t count =
          RetryOnInterrupt([&] { return send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL); });
      // A daemon that has answered and closed leaves its answer to be read.
      if (count < 0) return errno == EPIPE ? Result<>() : SocketFailure();
      rest.remove_prefix(static_cast<size_t>(count));
    }
    return {};
  }

  Result<> Receive() {
    std::array<uint8_t, 65536> buffer;
    const ssize_t count =
        RetryOnInterrupt([&] { return recv(socket_, buffer.data(), buffer.size(), 0); });
    if (count < 0) return SocketFailure();
    if (count == 0 ||
        nghttp2_session_mem_recv(session_.get(), buffer.data(), static_cast<size_t>(count)) < 0) {
      return CutOff();
    }
    return {};
  }

  Result<> DeliverMessages() {
    std::string_view rest = incoming_;
    while (rest.size() >= kMessagePrefixBytes) {
      size_t size = 0;
      for (const char byte : rest.substr(1, 4)) size = size << 8 | static_cast<uint8_t>(byte);
      if (rest[0] != 0 || size > kMaxRpcBytes) {
        return FailWithCode(EMSGSIZE, "cannot read the daemon's answer", "ask for less at a time");
      }
      if (rest.size() < kMessagePrefixBytes + size) break;
      TRY(call_.receive(rest.substr(kMessagePrefixBytes, size)));
      rest.remove_prefix(kMessagePrefixBytes + size);
    }
    incoming_.erase(0, incoming_.size() - rest.size());
    return {};
  }

  int socket_;
  const GrpcCall& call_;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_{nullptr,
                                                                        nghttp2_session_del};
  std::string body_;
  std::string_view unsent_;
  std::string incoming_;
  GrpcMetadata metadata_;
  bool closed_ = false;
};

}  // namespace

Result<GrpcMetadata> PerformGrpcCall(int socket, const GrpcCall& call) {
#ifdef SO_NOSIGPIPE
  const int on = 1;
  setsockopt(socket, SOL_SOCKET, SO_NOSIGPIPE, &on, sizeof on);
#endif
  return Http2Exchange(socket, call).Run();
}

}  // namespace safehouse
