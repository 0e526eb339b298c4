#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/base/result.h"

namespace safehouse {

// One gRPC call on a fresh connection, without libgrpc, which starts threads and loads slowly.
struct GrpcCall {
  std::string_view method;
  std::vector<std::pair<std::string_view, std::string_view>> metadata;
  std::string_view request;
  std::function<Result<>(std::string_view message)> receive;
  std::function<void()> meanwhile{};  // once the request is on its way
};

// Headers and trailers, "grpc-status" among them, with percent-encoding undone.
using GrpcMetadata = std::map<std::string, std::string, std::less<>>;

// Sends the connection's preface and the request in one write, without waiting for the server.
// Fails with ECONNRESET if the call is cut off, and with ETIMEDOUT at the socket's timeout.
Result<GrpcMetadata> PerformGrpcCall(int socket, const GrpcCall& call);

}  // namespace safehouse
