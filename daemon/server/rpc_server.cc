#include "daemon/server/rpc_server.h"

#include <absl/synchronization/mutex.h>
#include <fcntl.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>
#include <sodium/utils.h>

#include <climits>
#include <deque>
#include <map>

#include "lib/base/embedded.h"
#include "lib/base/percent.h"
#include "lib/ipc/daemon_contract.h"

namespace safehouse {
namespace {

// Even when every byte is escaped, this fits the client's limit on a header.
constexpr size_t kMaxErrorBytes = 16000;
// A code that no handler has another use for.
constexpr int kBadToken = ENOTCONN;

grpc::StatusCode StatusFor(int system_code) {
  const std::map<int, grpc::StatusCode> statuses{
      {ENOENT, grpc::NOT_FOUND},          {EINVAL, grpc::INVALID_ARGUMENT},
      {kBadToken, grpc::UNAUTHENTICATED}, {ENOSPC, grpc::RESOURCE_EXHAUSTED},
      {EBADMSG, grpc::DATA_LOSS},         {ESHUTDOWN, grpc::UNAVAILABLE}};
  return statuses.contains(system_code) ? statuses.at(system_code) : grpc::FAILED_PRECONDITION;
}

std::string_view MetadataOf(const grpc::ServerContext& call, std::string_view key) {
  const auto found = call.client_metadata().find(grpc::string_ref(key.data(), key.size()));
  if (found == call.client_metadata().end()) return {};
  return {found->second.data(), found->second.size()};
}

// Lite messages carry no descriptors. This puts ours where gRPC's reflection looks.
Result<> RegisterDescriptors() {
  static std::deque<std::string> files;  // the pool keeps pointers into these
  google::protobuf::FileDescriptorSet set;
  if (!set.ParseFromString(std::string(EmbeddedDescriptorSets().at(0).content))) {
    return Fail("the built-in service descriptors are damaged", "install Safehouse again");
  }
  for (const auto& file : set.file()) {
    const std::string& kept = files.emplace_back(file.SerializeAsString());
    google::protobuf::DescriptorPool::InternalAddGeneratedFile(kept.data(),
                                                               static_cast<int>(kept.size()));
  }
  return {};
}

}  // namespace

Result<> RpcServer::Start() {
  // Debian's Abseil is built with this debugging aid on, and every call would pay for it.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  TRY(RegisterDescriptors());
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  for (const auto& service : services_) builder.RegisterService(service.get());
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

void RpcServer::Adopt(UniqueFd connection) {
  fcntl(connection.get(), F_SETFL, O_NONBLOCK);
  grpc::AddInsecureChannelFromFd(server_.get(), connection.Release());
}

void RpcServer::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  server_->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(1));
}

Result<> RpcServer::Admit(grpc::ServerContext& call) const {
  const std::string_view token = MetadataOf(call, kTokenKey);
  if (token.size() != admission.token.size() ||
      sodium_memcmp(token.data(), admission.token.data(), token.size()) != 0) {
    return Failure(Error{Cat("the call lacks the daemon's token in its ", kTokenKey, " metadata"),
                         "if the file `token` was replaced: safehouse daemon restart", kBadToken});
  }
  const std::string_view build = MetadataOf(call, kBuildKey);
  if (build.empty() || build == admission.build) return {};
  call.AddTrailingMetadata(std::string(kOtherBuildPidKey), Cat(getpid()));
  if (admission.socket_activated) call.AddTrailingMetadata(std::string(kActivatedKey), "1");
  return Fail(Cat("the daemon is of another installation (", admission.build, ")"),
              "run `safehouse daemon install` from the one that you want to keep, or set "
              "SAFEHOUSE_STATE_DIR to give this one a daemon of its own");
}

grpc::Status RpcServer::Serve(grpc::ServerContext& call,
                              const std::function<Result<>()>& work) const {
  Result<> outcome = Admit(call);
  try {
    if (outcome) outcome = work();
  } catch (const std::exception& error) {
    outcome = Fail(Cat("internal error in the daemon: ", error.what()), "please report it");
  }
  if (outcome) return grpc::Status::OK;
  const Error& error = outcome.error();
  call.AddTrailingMetadata(std::string(kSystemCodeKey), Cat(error.system_code));
  call.AddTrailingMetadata(std::string(kFixKey),
                           PercentEncoded(error.fix.substr(0, kMaxErrorBytes)));
  return {StatusFor(error.system_code), error.cause.substr(0, kMaxErrorBytes)};
}

void RpcServer::WakeStreams() {
  const std::lock_guard lock(mutex_);
  ++wakes_;
  changed_.notify_all();
}

Result<> RpcServer::AwaitWake(const grpc::ServerContext& call, uint64_t& seen, bool only_briefly) {
  std::unique_lock lock(mutex_);
  // gRPC does not announce that a caller has gone, so we look now and then.
  const std::chrono::milliseconds pause(only_briefly ? 250 : 2000);
  for (bool waited = false; !stopping_; changed_.wait_for(lock, pause), waited = true) {
    if (call.IsCancelled()) return FailWithCode(EPIPE, "cannot answer");
    if (std::exchange(seen, wakes_) != wakes_ || (only_briefly && waited)) return {};
  }
  return Failure(Error{"the daemon was stopped", "run the command again", ESHUTDOWN});
}

}  // namespace safehouse
