#include "cli/common/session_calls.h"

#include "lib/base/files.h"
#include "lib/base/paths.h"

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

}  // namespace safehouse
