#include "daemon/server/rpc_server.h"

#include <absl/synchronization/mutex.h>
#include <fcntl.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_context.h>
#include <grpcpp/server_posix.h>
#include <grpcpp/support/method_handler.h>
#include <sodium/utils.h>

#include <atomic>
#include <climits>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "daemon/server/descriptors.h"
#include "daemon/server/lent_sockets.h"
#include "lib/base/percent.h"
#include "lib/base/strings.h"
#include "lib/ipc/daemon_contract.h"

namespace safehouse {
namespace {

using Bytes = grpc::ByteBuffer;

// Even when every byte is escaped, this fits the client's limit on a header.
constexpr size_t kMaxErrorBytes = 16000;
// A code that no handler has another use for.
constexpr int kBadToken = ENOTCONN;

grpc::StatusCode StatusFor(int system_code) {
  switch (system_code) {
    case ENOENT:
      return grpc::NOT_FOUND;
    case EINVAL:
      return grpc::INVALID_ARGUMENT;
    case kBadToken:
      return grpc::UNAUTHENTICATED;
    case ENOSPC:
      return grpc::RESOURCE_EXHAUSTED;
    case EBADMSG:
      return grpc::DATA_LOSS;
    case ESHUTDOWN:
      return grpc::UNAVAILABLE;
    default:
      return grpc::FAILED_PRECONDITION;
  }
}

grpc::Status ToStatus(const Result<>& result, grpc::ServerContext& call) {
  if (result) return grpc::Status::OK;
  const Error& error = result.error();
  call.AddTrailingMetadata(std::string(kSystemCodeKey), Cat(error.system_code));
  call.AddTrailingMetadata(std::string(kFixKey),
                           PercentEncoded(error.fix.substr(0, kMaxErrorBytes)));
  return {StatusFor(error.system_code), error.cause.substr(0, kMaxErrorBytes)};
}

// Where every waiting stream sleeps. gRPC does not announce that a caller has gone, so each
// stream looks whenever any is woken or begins, and when the server would like to rest.
struct WaitingRoom {
  std::mutex mutex;
  std::condition_variable changed;
  bool stopping = false;
};

class CallReplies final : public RpcReplies {
 public:
  CallReplies(grpc::ServerContext& call, WaitingRoom& room, std::function<bool(Bytes&)> write)
      : call_(call), room_(room), write_(std::move(write)) {}

  Result<> Send(const google::protobuf::MessageLite& message) override {
    grpc::Slice slice(message.ByteSizeLong());
    (void)message.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(slice.begin()));
    Bytes bytes(&slice, 1);
    if (!write_(bytes)) return FailWithCode(EPIPE, "cannot answer");
    return {};
  }

  Result<> WaitForWake() override {
    std::unique_lock lock(room_.mutex);
    for (; !room_.stopping; room_.changed.wait(lock)) {
      if (call_.IsCancelled()) return FailWithCode(EPIPE, "cannot answer");
      if (std::exchange(woken_, false)) return {};
    }
    return Failure(Error{"the daemon was stopped", "run the command again", ESHUTDOWN});
  }

  void Wake() override {
    const std::lock_guard lock(room_.mutex);
    woken_ = true;
    room_.changed.notify_all();
  }

 private:
  grpc::ServerContext& call_;
  WaitingRoom& room_;
  std::function<bool(Bytes&)> write_;
  bool woken_ = false;
};

// What generated service code would be, with messages left as bytes.
class ByteService final : public grpc::Service {
 public:
  using Serve = std::function<grpc::Status(grpc::ServerContext&, const Bytes& request,
                                           std::function<bool(Bytes&)> write)>;

  void Add(const RpcTable::Method& method, const Serve& serve) {
    namespace internal = grpc::internal;
    const char* path = paths_.emplace_back("/" + method.name).c_str();
    if (method.streams) {
      const auto stream = [serve](ByteService*, grpc::ServerContext* call, const Bytes* request,
                                  grpc::ServerWriter<Bytes>* writer) {
        return serve(*call, *request, [writer](Bytes& bytes) { return writer->Write(bytes); });
      };
      AddMethod(new internal::RpcServiceMethod(
          path, internal::RpcMethod::SERVER_STREAMING,
          new internal::ServerStreamingHandler<ByteService, Bytes, Bytes>(stream, this)));
      return;
    }
    const auto unary = [serve](ByteService*, grpc::ServerContext* call, const Bytes* request,
                               Bytes* response) {
      return serve(*call, *request, [response](Bytes& bytes) {
        response->Swap(&bytes);
        return true;
      });
    };
    AddMethod(new internal::RpcServiceMethod(
        path, internal::RpcMethod::NORMAL_RPC,
        new internal::RpcMethodHandler<ByteService, Bytes, Bytes>(unary, this)));
  }

 private:
  std::deque<std::string> paths_;
};

class GrpcServer final : public RpcServer {
 public:
  GrpcServer(const RpcTable& table, Admission admission)
      : table_(table), admission_(std::move(admission)) {}

  Result<> Build() {
    services_.clear();
    for (const RpcTable::Method& method : table_.methods()) {
      services_[method.name.substr(0, method.name.find('/'))].Add(
          method, [this, &method](grpc::ServerContext& call, const Bytes& request,
                                  std::function<bool(Bytes&)> write) {
            CallReplies replies(call, room_, std::move(write));
            ++calls_;
            const Result<> served = Serve(method, call, request, replies);
            --calls_;
            return ToStatus(served, call);
          });
    }
    grpc::ServerBuilder builder;
    for (auto& [name, service] : services_) builder.RegisterService(&service);
    builder.SetMaxReceiveMessageSize(static_cast<int>(kMaxRpcBytes));
    // By default an idle poller wakes every ten seconds, and most calls start a thread.
    builder.SetSyncServerOption(grpc::ServerBuilder::CQ_TIMEOUT_MSEC, INT_MAX);
    builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 3);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    server_ = builder.BuildAndStart();
    if (!server_) return Fail("cannot start the gRPC server");
    return {};
  }

  Result<> Adopt(UniqueFd connection) override {
    if (!server_) TRY(Build());
    fcntl(connection.get(), F_SETFL, O_NONBLOCK);
    connections_.Note(connection.get());
    grpc::AddInsecureChannelFromFd(server_.get(), connection.Release());
    return {};
  }

  bool RestIfUnused() override {
    room_.changed.notify_all();
    if (connections_.AnyOpen() || calls_ > 0) return false;
    // The library shuts down with its last object.
    server_.reset();
    return true;
  }

  void Stop() override {
    {
      const std::lock_guard lock(room_.mutex);
      room_.stopping = true;
    }
    room_.changed.notify_all();
    if (server_) server_->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(1));
  }

 private:
  static std::string_view Metadata(const grpc::ServerContext& call, std::string_view key) {
    const auto found = call.client_metadata().find(grpc::string_ref(key.data(), key.size()));
    if (found == call.client_metadata().end()) return {};
    return {found->second.data(), found->second.size()};
  }

  Result<> Admit(grpc::ServerContext& call) const {
    const std::string_view token = Metadata(call, kTokenKey);
    if (token.size() != admission_.token.size() ||
        sodium_memcmp(token.data(), admission_.token.data(), token.size()) != 0) {
      return Failure(Error{Cat("the call lacks the daemon's token in its ", kTokenKey, " metadata"),
                           "if the file `token` was replaced: safehouse daemon restart",
                           kBadToken});
    }
    const std::string_view build = Metadata(call, kBuildKey);
    if (build.empty() || build == admission_.build) return {};
    call.AddTrailingMetadata(std::string(kOtherBuildPidKey), Cat(getpid()));
    if (admission_.socket_activated) call.AddTrailingMetadata(std::string(kActivatedKey), "1");
    return Fail(Cat("the daemon is of another installation (", admission_.build, ")"),
                "run `safehouse daemon install` from the one that you want to keep, or set "
                "SAFEHOUSE_STATE_DIR to give this one a daemon of its own");
  }

  Result<> Serve(const RpcTable::Method& method, grpc::ServerContext& call, const Bytes& request,
                 RpcReplies& replies) {
    if (!method.name.starts_with("grpc.health.v1.Health/")) TRY(Admit(call));
    if (method.streams) room_.changed.notify_all();
    grpc::Slice slice;
    if (!request.DumpToSingleSlice(&slice).ok()) return FailWithCode(EINVAL, "no request");
    try {
      return method.handle({reinterpret_cast<const char*>(slice.begin()), slice.size()}, replies);
    } catch (const std::exception& error) {
      return Fail(Cat("internal error in ", method.name, ": ", error.what()), "please report it");
    }
  }

  const RpcTable& table_;
  Admission admission_;
  WaitingRoom room_;
  LentSockets connections_;
  std::atomic<int> calls_ = 0;
  std::map<std::string, ByteService> services_;
  std::unique_ptr<grpc::Server> server_;  // empty while at rest
};

}  // namespace

Result<std::unique_ptr<RpcServer>> RpcServer::Start(const RpcTable& table, Admission admission) {
  // Debian's Abseil is built with this debugging aid on, and every call would pay for it.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  TRY(RegisterDescriptors());
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  auto server = std::make_unique<GrpcServer>(table, std::move(admission));
  TRY(server->Build());
  return server;
}

}  // namespace safehouse
