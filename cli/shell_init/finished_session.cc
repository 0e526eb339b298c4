
#include <csignal>

#include "cli/common/session_calls.h"
#include "cli/shell_init/callbacks.h"
#include "lib/base/paths.h"
#include "lib/ipc/daemon_client.h"
#include "lib/term/output.h"
#include "safehouse/v1/sessions.pb.h"

namespace safehouse {
namespace {

constexpr uint32_t kSessionsSearched = 200;

Result<std::string> FindFinishedSession(DaemonClient& daemon, std::string_view agent,
                                        int64_t since_micros) {
  v1::ListSessionsRequest request;
  request.set_limit(kSessionsSearched);
  const auto list = TRY(daemon.Call<v1::SessionList>("safehouse.v1.Sessions/List", request));
  for (const v1::SessionSummary& session : list.sessions()) {
    const v1::SessionStarted& started = session.started();
    if (session.started_micros() < since_micros || started.command().empty()) continue;
    if (BaseName(started.command(0)) != agent) continue;
    // The state says "running" for as long as any background process of the session does.
    if (kill(started.pid(), 0) != 0) return started.id();
  }
  return "";
}

}  // namespace

Result<std::string> DescribeFinishedSession(std::string_view agent, int64_t since_micros) {
  DaemonClient daemon = TRY(DaemonClient::Connect());
  v1::DenialQuery query;
  query.set_session(TRY(FindFinishedSession(daemon, agent, since_micros)));
  if (query.session().empty()) return "";

  size_t refused = 0;
  size_t changed = 0;
  const v1::DenialBatch batch = TRY(FetchDenials(daemon, query));
  for (const v1::FoldedDenial& folded : batch.denials()) {
    ++(folded.denial().reported_change() ? changed : refused);
  }
  Strings counts;
  if (refused > 0) counts.push_back(Counted(refused, "denial"));
  if (changed > 0) counts.push_back(Counted(changed, "change") + " to review");
  if (counts.empty()) return "";
  return Cat("safehouse: ", Join(counts, " and "), "; see `safehouse denials --session ",
             query.session(), "`");
}

}  // namespace safehouse
