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

}  // namespace

bool IsInside() { return FileType(SocketPath()) == S_IFSOCK; }

Result<> CheckIsOwnSession(const Arguments& arguments) {
  const std::string named = arguments.Last("session").value_or("last");
  if (named == "last" || GetVariable("SAFEHOUSE_SESSION").starts_with(named)) return {};
  return Fail("a session can see only itself", "drop --session, or run this outside the sandbox");
}

Result<v1::InsideResponse> CallOwnWarden(const v1::InsideRequest& request) {
  if (!IsInside()) {
    return Fail("this works only inside a session", "outside one, use `safehouse allow`");
  }
  const std::string bytes = request.SerializeAsString();
  if (bytes.size() > kMaxInsideRequestBytes) return Fail("that is more than 1 MiB", "send less");
  const Result<Frame> answer = [&]() -> Result<Frame> {
    const UniqueFd socket = TRY(ConnectUnix(SocketPath()));
    TRY(SendFrame(socket.get(), bytes));
    return ReceiveFrame(socket.get());
  }();
  v1::InsideResponse response;
  if (!answer || !response.ParseFromString(answer->bytes)) {
    return Fail(
        Cat("this session's warden does not answer", answer ? "" : ": " + answer.error().cause),
        "read the file that $SAFEHOUSE_DENIALS names, or run this outside the sandbox");
  }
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
