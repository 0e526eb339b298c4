#include "lib/ipc/warden_control.h"

#include "lib/base/strings.h"
#include "lib/base/unix_socket.h"
#include "lib/ipc/spool.h"

namespace safehouse {

Result<> AskWarden(std::string_view state_directory, const std::string& session,
                   const v1::ControlRequest& request, int timeout_seconds) {
  const Result<Frame> answer = [&]() -> Result<Frame> {
    const UniqueFd socket = TRY(ConnectUnix(ControlSocketPath(state_directory, session)));
    SetSocketTimeout(socket.get(), timeout_seconds);
    TRY(SendFrame(socket.get(), request.SerializeAsString()));
    return ReceiveFrame(socket.get());
  }();
  v1::ControlResponse response;
  if (!answer || !response.ParseFromString(answer->bytes)) {
    return Fail(Cat("the warden of session ", session, " does not answer",
                    answer ? "" : ": " + answer.error().cause),
                "see `safehouse sessions` for whether it is still running");
  }
  if (!response.error().empty()) return Fail(response.error(), response.fix());
  return {};
}

}  // namespace safehouse
