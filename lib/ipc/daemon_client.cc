#include "lib/ipc/daemon_client.h"

#include "lib/base/unix_socket.h"
#include "lib/ipc/daemon_contract.h"
#include "lib/ipc/daemon_control.h"
#include "lib/ipc/grpc_call.h"

namespace safehouse {
namespace {

// Enough for a call to outlast a restart or two that other clients cause.
constexpr int kMaxCallAttempts = 6;
constexpr int kMaxReplacements = 3;

int MetadataNumber(const GrpcMetadata& metadata, std::string_view key) {
  return static_cast<int>(ParseInteger(TextAt(metadata, key)).value_or(0));
}

Result<> OutcomeOf(const GrpcMetadata& metadata, std::string_view method) {
  const std::string status = TextAt(metadata, "grpc-status");
  if (status == "0") return {};
  const std::string message = TextAt(metadata, "grpc-message");
  if (metadata.contains(kSystemCodeKey)) {
    return Failure(
        Error{message, TextAt(metadata, kFixKey), MetadataNumber(metadata, kSystemCodeKey)});
  }
  // From gRPC itself. CANCELLED and UNAVAILABLE come from a daemon that is stopping.
  const bool cut_off = status == "1" || status == "14";
  return Failure(Error{Cat("the daemon did not serve ", method, ": status ", status, " ", message),
                       "safehouse daemon restart", cut_off ? ECONNRESET : 0});
}

}  // namespace

Result<DaemonClient> DaemonClient::Connect(const Locations& locations) {
  DaemonClient client;
  client.locations_ = locations;
  client.socket_ = TRY(ReachDaemon(locations));
  client.token_ = TRY(LoadToken(locations.state_directory));
  client.build_ = TRY(InstalledDaemonBuild());
  return client;
}

Result<DaemonClient> DaemonClient::Connect() { return Connect(TRY(FindLocations())); }

Result<> DaemonClient::Decode(std::string_view bytes, google::protobuf::MessageLite& message) {
  if (message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return {};
  return Fail("cannot read the daemon's answer", "safehouse daemon restart");
}

Result<> DaemonClient::CallInto(std::string_view method,
                                const google::protobuf::MessageLite& request,
                                google::protobuf::MessageLite& response, int timeout_seconds) {
  bool answered = false;
  TRY(Exchange(method, request, timeout_seconds, [&](std::string_view bytes) {
    answered = true;
    return Decode(bytes, response);
  }));
  // An empty message would read as a policy without rules.
  if (!answered) return Fail("the daemon sent no answer", "safehouse daemon restart");
  return {};
}

Result<> DaemonClient::Exchange(std::string_view method,
                                const google::protobuf::MessageLite& request, int timeout_seconds,
                                const std::function<Result<>(std::string_view)>& receive) {
  const std::string bytes = request.SerializeAsString();
  if (bytes.size() > kMaxRpcBytes) return FailWithCode(EMSGSIZE, "cannot ask the daemon");
  bool received = false;
  int replacements = 0;
  const auto note_and_receive = [&](std::string_view message) {
    received = true;
    return receive(message);
  };
  for (int attempt = 1;; ++attempt) {
    if (!socket_) *this = TRY(Connect(locations_));
    UniqueFd socket = std::move(socket_);
    SetSocketTimeout(socket.get(), timeout_seconds);
    const Result<GrpcMetadata> metadata =
        PerformGrpcCall(socket.get(), {method,
                                       {{kTokenKey, token_}, {kBuildKey, build_}},
                                       bytes,
                                       note_and_receive,
                                       std::exchange(meanwhile_, {})});
    socket.Reset();
    Result<> outcome = metadata ? OutcomeOf(*metadata, method) : Failure(metadata.error());
    if (outcome) return outcome;

    const bool other_build = metadata && metadata->contains(kOtherBuildPidKey);
    const int code = outcome.error().system_code;
    // A service manager would start the same one again, and systemd gives up after five starts.
    const int allowed = other_build && metadata->contains(kActivatedKey) ? 1 : kMaxReplacements;
    const bool may_mend = other_build ? ++replacements <= allowed : code == ECONNRESET;
    if (received || attempt == kMaxCallAttempts || !may_mend) {
      if (!metadata && (code == ECONNRESET || code == ETIMEDOUT)) {
        outcome.error().fix =
            Cat("safehouse daemon restart; its log is ", DaemonLogPath(locations_.state_directory));
      }
      return outcome;
    }
    if (other_build) {
      TRY(EndDaemon(locations_.state_directory, MetadataNumber(*metadata, kOtherBuildPidKey)));
    }
  }
}

}  // namespace safehouse
