#pragma once

#include "daemon/server/rpc_server.h"
#include "daemon/services.h"

namespace safehouse {

// The way back to one caller.
template <typename Response>
struct Replies {
  const grpc::ServerContext& call;
  std::function<Result<>(const Response&)> send;  // fails with EPIPE once the caller has gone
};

// The base of a service of ours, such as RpcService<v1::Teams>. Methods run on several threads at
// once. A client repeats a call that was cut off before any answer, so each must be safe to repeat.
//
// It builds on gRPC's "streamed" stubs. With those we can say why a request is unreadable, and send
// a cached policy without copying it.
template <typename Api>
class RpcService : public Api::StreamedService {
 public:
  explicit RpcService(const DaemonContext& context)
      : server_(context.server), store_(context.store), teams_(context.teams), log_(context.log) {}
  static const char* Name() { return Api::service_full_name(); }

 protected:
  template <typename Request, typename Response, template <typename, typename> class Stream,
            typename Handler>
  grpc::Status Serve(grpc::ServerContext& call, Stream<Request, Response>& stream, Handler handle) {
    grpc::WriteOptions options;  // a lone response leaves together with the status
    if (std::is_same_v<decltype(stream), grpc::ServerUnaryStreamer<Request, Response>&>) {
      options.set_last_message();
    }
    const auto send = [&](const Response& response) -> Result<> {
      if (stream.Write(response, options)) return {};
      return FailWithCode(EPIPE, "cannot answer");
    };
    Request request;
    const bool readable = stream.Read(&request);
    return server_.Serve(call, [&]() -> Result<> {
      if (readable) return handle(request, Replies<Response>{call, send});
      return FailWithCode(EINVAL, "cannot read the request", "use UTF-8 in names and options");
    });
  }

  RpcServer& server_;
  Store& store_;
  Teams& teams_;
  AuditLog& log_;
};

}  // namespace safehouse

// Overrides a generated method with the body that follows, which only an admitted call reaches.
// The body is given `request` and `replies`, and returns a Result<>.
#define REPLYING_RPC(Streamer, Method, Request, Response)                                     \
  grpc::Status Streamed##Method(grpc::ServerContext* call,                                    \
                                grpc::Streamer<v1::Request, v1::Response>* stream) override { \
    return Serve(*call, *stream, [this](auto&&... given) { return On##Method(given...); });   \
  }                                                                                           \
  Result<> On##Method(const v1::Request& request, const Replies<v1::Response>& replies)

// The same for a body that is given `request`, and returns the one response.
#define UNARY_RPC(Method, Request, Response)                     \
  REPLYING_RPC(ServerUnaryStreamer, Method, Request, Response) { \
    return Answer##Method(request).and_then(replies.send);       \
  }                                                              \
  Result<v1::Response> Answer##Method([[maybe_unused]] const v1::Request& request)
