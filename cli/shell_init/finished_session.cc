#include <csignal>

#include "cli/shell_init/callbacks.h"
#include "cli/shell_init/closing_report.h"
#include "lib/base/paths.h"
#include "lib/ipc/daemon_client.h"
#include "safehouse/v1/sessions.pb.h"

namespace safehouse {
namespace {

constexpr uint32_t kSessionsSearched = 200;

// Another terminal may have started the same agent at almost the same moment.
constexpr int64_t kSameMomentMicros = 2'000'000;

// Empty if there is none, and absent if it has not finished.
Result<std::optional<std::string>> FindFinishedSession(DaemonClient& daemon, std::string_view agent,
                                                       int64_t since_micros) {
  v1::ListSessionsRequest request;
  request.set_limit(kSessionsSearched);
  const auto list = TRY(daemon.Call<v1::SessionList>("safehouse.v1.Sessions/List", request));
  int64_t first = 0;
  for (const v1::SessionSummary& session : list.sessions()) {
    const v1::SessionStarted& started = session.started();
    if (session.started_micros() < since_micros || started.command().empty()) continue;
    if (BaseName(started.command(0)) != agent) continue;
    if (first == 0) first = session.started_micros();
    if (session.started_micros() > first + kSameMomentMicros) break;
    // The state says "running" for as long as any background process of the session does.
    if (session.state() != v1::SESSION_STATE_RUNNING || kill(started.pid(), 0) != 0)
      return started.id();
  }
  return first == 0 ? std::optional<std::string>("") : std::nullopt;
}

}  // namespace

Result<std::optional<std::string>> DescribeFinishedSession(std::string_view agent,
                                                           int64_t since_micros) {
  DaemonClient daemon = TRY(DaemonClient::Connect());
  std::optional<std::string> id = TRY(FindFinishedSession(daemon, agent, since_micros));
  if (!id || id->empty()) return id;
  return ClosingReport(daemon, *id);
}

}  // namespace safehouse
