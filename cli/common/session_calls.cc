#include "cli/common/session_calls.h"

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/unix_socket.h"
#include "lib/ipc/spool.h"

namespace safehouse {

v1::SessionRef ReferTo(const std::string& reference) {
  v1::SessionRef session;
  session.set_id(reference);
  if (reference != "last") return session;
  session.set_directory(RealPath(".").value_or(""));
  const std::string home = FindLocations().value_or(Locations()).home;
  for (std::string_view folder = session.directory(); folder.size() > 1 && !IsWithin(home, folder);
       folder = ParentOf(folder)) {
    if (FileType(JoinPath(folder, ".git")) == 0) continue;
    session.set_project(std::string(folder));
    break;
  }
  return session;
}

Result<v1::SessionPolicy> FetchSessionPolicy(DaemonClient& daemon, const std::string& reference) {
  return daemon.Call<v1::SessionPolicy>("safehouse.v1.Sessions/GetPolicy", ReferTo(reference));
}

Result<v1::DenialBatch> FetchDenials(DaemonClient& daemon, const v1::DenialQuery& query) {
  v1::DenialBatch all;
  TRY(daemon.Stream<v1::DenialBatch>("safehouse.v1.Sessions/Denials", query,
                                     [&](const v1::DenialBatch& piece) -> Result<> {
                                       all.MergeFrom(piece);
                                       return {};
                                     }));
  return all;
}

Result<> AskWarden(const Locations& locations, const std::string& session,
                   const v1::ControlRequest& request, int timeout_seconds) {
  const Result<Frame> answer = [&]() -> Result<Frame> {
    const UniqueFd socket = TRY(ConnectUnix(ControlSocketPath(locations.state_directory, session)));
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
