#pragma once

#include <google/protobuf/message_lite.h>

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/base/result.h"

namespace safehouse {

// The way back to one caller.
class RpcReplies {
 public:
  virtual ~RpcReplies() = default;

  // Fails with EPIPE once the caller has gone.
  virtual Result<> Send(const google::protobuf::MessageLite& message) = 0;

  // Blocks until Wake is called. Fails once the caller has gone or the daemon is stopping.
  virtual Result<> WaitForWake() = 0;
  // From any thread. A wake that comes before the wait is not lost.
  virtual void Wake() = 0;
};

// Where each area of the daemon lists its RPCs, named as "safehouse.v1.Compiler/Compile", without
// seeing gRPC. Handlers run on several threads at once. A client repeats a call that was cut off
// before any answer, so each must be safe to repeat.
class RpcTable {
 public:
  struct Method {
    std::string name;
    bool streams = false;
    std::function<Result<>(std::string_view request, RpcReplies& replies)> handle;
  };

  // `handler` is Result<Response>(const Request&), or gives a pointer to the Response.
  template <typename Request, typename Handler>
  void Unary(std::string_view name, Handler handler) {
    Add<Request>(name, false, [handler](const Request& request, RpcReplies& replies) -> Result<> {
      const auto response = TRY(handler(request));
      if constexpr (requires { *response; }) {
        return replies.Send(*response);
      } else {
        return replies.Send(response);
      }
    });
  }

  // `handler` is Result<>(const Request&, RpcReplies&).
  template <typename Request, typename Handler>
  void Streaming(std::string_view name, Handler handler) {
    Add<Request>(name, true, std::move(handler));
  }

  const std::vector<Method>& methods() const { return methods_; }

 private:
  template <typename Request, typename Handler>
  void Add(std::string_view name, bool streams, Handler handler) {
    const auto handle = [handler](std::string_view bytes, RpcReplies& replies) -> Result<> {
      Request request;
      if (!request.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
        return FailWithCode(EINVAL, "cannot read the request", "use UTF-8 in names and options");
      }
      return handler(request, replies);
    };
    methods_.push_back({std::string(name), streams, handle});
  }

  std::vector<Method> methods_;
};

}  // namespace safehouse
