#include "cli/inside/warden_socket.h"

#include "lib/base/paths.h"
#include "lib/base/process.h"
#include "lib/base/unix_socket.h"
#include "lib/ipc/handover.h"
#include "sandbox/guard/inside_request.h"

namespace safehouse {
namespace {

std::string SocketPath() {
  const std::string denials = GetVariable("SAFEHOUSE_DENIALS");
  return denials.starts_with('/') ? JoinPath(ParentOf(denials), handover::kInsideSocket) : "";
}

Failure NoAnswer(std::string_view why) {
  return Fail(Cat("this session's warden does not answer: ", why),
              "read the file that $SAFEHOUSE_DENIALS names, or run this outside the sandbox");
}

}  // namespace

bool IsInside() { return FileType(SocketPath()) == S_IFSOCK; }

Result<> CheckIsOwnSession(const Arguments& arguments) {
  const std::string named = arguments.Last("session").value_or("last");
  if (named == "last" || GetVariable("SAFEHOUSE_SESSION").starts_with(named)) return {};
  return Fail("a session can see only itself", "drop --session, or run this outside the sandbox");
}

Result<v1::InsideResponse> CallOwnWarden(const v1::InsideRequest& request) {
  return ReceiveFromOwnWarden(TRY(SendToOwnWarden(request)).get());
}

Result<UniqueFd> SendToOwnWarden(const v1::InsideRequest& request) {
  if (!IsInside()) {
    return Fail("this works only inside a session", "outside one, use `safehouse allow`");
  }
  const std::string bytes = request.SerializeAsString();
  if (bytes.size() > kMaxInsideRequestBytes) return Fail("that is more than 1 MiB", "send less");
  Result<UniqueFd> socket = ConnectUnix(SocketPath());
  if (!socket) return NoAnswer(socket.error().cause);
  (void)SendFrame(socket->get(), bytes);  // then there is no answer either
  return socket;
}

Result<v1::InsideResponse> ReceiveFromOwnWarden(int socket, std::vector<UniqueFd>* descriptors) {
  Result<Frame> answer = ReceiveFrame(socket);
  v1::InsideResponse response;
  if (!answer) return NoAnswer(answer.error().cause);
  if (!response.ParseFromString(answer->bytes)) return NoAnswer("its answer is malformed");
  if (descriptors != nullptr) *descriptors = std::move(answer->descriptors);
  if (!response.error().empty()) return Failure({response.error(), response.fix(), EACCES});
  return response;
}

Result<std::vector<v1::Event>> OwnDenials(bool only_new) {
  v1::InsideRequest request;
  request.mutable_denials()->set_only_new(only_new);
  const v1::InsideResponse response = TRY(CallOwnWarden(request));
  return std::vector(response.denials().begin(), response.denials().end());
}

}  // namespace safehouse
