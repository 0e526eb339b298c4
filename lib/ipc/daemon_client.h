#pragma once

#include <google/protobuf/message_lite.h>

#include <functional>
#include <string>
#include <string_view>

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"
#include "lib/ipc/locations.h"

namespace safehouse {

// Calls the daemon. Methods are named as "safehouse.v1.Compiler/Compile".
//
// A daemon of another build is replaced, and a call that was cut off before any answer is sent
// again, so every RPC must be safe to repeat. Errors keep their cause, fix and system code.
class DaemonClient {
 public:
  static constexpr int kDefaultTimeoutSeconds = 30;
  static constexpr int kNoTimeout = 0;

  // Starts the daemon if none is running.
  static Result<DaemonClient> Connect(const Locations& locations);
  // As above, with the locations that the environment gives.
  static Result<DaemonClient> Connect();

  template <typename Response>
  Result<Response> Call(std::string_view method, const google::protobuf::MessageLite& request,
                        int timeout_seconds = kDefaultTimeoutSeconds) {
    Response response;
    TRY(CallInto(method, request, response, timeout_seconds));
    return response;
  }

  // As Call, into a message of the caller's.
  Result<> CallInto(std::string_view method, const google::protobuf::MessageLite& request,
                    google::protobuf::MessageLite& response,
                    int timeout_seconds = kDefaultTimeoutSeconds);

  // Passes each message to `receive` until the daemon ends the stream or `receive` fails. The
  // timeout is the longest silence. Losing the daemon midway fails with ECONNRESET.
  template <typename Response>
  Result<> Stream(std::string_view method, const google::protobuf::MessageLite& request,
                  const std::function<Result<>(const Response&)>& receive,
                  int timeout_seconds = kDefaultTimeoutSeconds) {
    return Exchange(method, request, timeout_seconds, [&](std::string_view bytes) -> Result<> {
      Response response;
      TRY(Decode(bytes, response));
      return receive(response);
    });
  }

  // Has the next call run `work` once, while the daemon is busy with it.
  void Meanwhile(std::function<void()> work) { meanwhile_ = std::move(work); }

 private:
  static Result<> Decode(std::string_view bytes, google::protobuf::MessageLite& message);
  Result<> Exchange(std::string_view method, const google::protobuf::MessageLite& request,
                    int timeout_seconds, const std::function<Result<>(std::string_view)>& receive);

  Locations locations_;
  std::string token_;
  std::string build_;
  std::function<void()> meanwhile_;
  UniqueFd socket_;  // serves one call; the next connects afresh
};

}  // namespace safehouse
