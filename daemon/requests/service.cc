// Requests reach the daemon through the log, so they outlast it, and none goes unrecorded.
#include "daemon/audit/audit_log.h"
#include "daemon/audit/chain.h"
#include "daemon/audit/queries.h"
#include "daemon/server/rpc_service.h"
#include "lib/base/clock.h"
#include "lib/ipc/answerers.h"
#include "lib/ipc/warden_control.h"
#include "safehouse/v1/requests.grpc.pb.h"

namespace safehouse {
namespace {

constexpr uint32_t kDenialsShown = 50;
// Summing sessions up is slow beside finding the requests, and a flood must not delay a question.
constexpr int64_t kMicrosBetweenSummaries = 200'000;

// Of the running sessions, each with its answer if it has one.
Result<std::vector<v1::AccessRequest>> RequestsOnRecord(Database& database) {
  Strings sessions;
  TRY(database.ForEach("SELECT id FROM sessions WHERE state = 1 ORDER BY started", {},
                       [&](const SqlRow& row) { sessions.emplace_back(row.Bytes(0)); }));
  std::vector<v1::AccessRequest> requests;
  for (const std::string& session : sessions) {
    TRY(ForEachEvent(database, session, RecordKind::kRequest, [&](const v1::Event& event) {
      std::erase_if(requests,
                    [&](const auto& asked) { return asked.id() == event.request().id(); });
      requests.push_back(event.request());
    }));
  }
  return requests;
}

Result<> SumUpSessions(Database& database, v1::Overview& overview) {
  v1::ListSessionsRequest running;
  running.set_only_running(true);
  running.set_count_listed(true);
  const v1::SessionList list = TRY(ListSessions(database, running));
  overview.clear_sessions();
  for (const v1::SessionSummary& summary : list.sessions()) {
    v1::RunningSession& session = *overview.add_sessions();
    *session.mutable_summary() = summary;
    v1::DenialQuery query;
    query.set_session(summary.started().id());
    query.set_limit(kDenialsShown);
    *session.mutable_denials() = TRY(RecentDenials(database, query)).denials();
    for (const v1::HostTraffic& total : TRY(TrafficOf(database, query.session()))) {
      *session.add_traffic() = total;
    }
  }
  return {};
}

class RequestService final : public RpcService<v1::Requests> {
 public:
  explicit RequestService(const DaemonContext& context)
      : RpcService(context), state_directory_(context.locations.state_directory) {}

 private:
  REPLYING_RPC(ServerSplitStreamer, Watch, WatchRequest, Overview) {
    std::shared_ptr<UniqueFd> presence;
    if (request.follow()) {
      presence = TRY(AnnouncePresence(
          state_directory_, request.only_notify() ? Answerer::kNotifier : Answerer::kFollower));
    }
    log_.CatchUp();
    v1::Overview overview;
    std::optional<std::string> sent;
    std::optional<uint64_t> listed;
    std::optional<uint64_t> summed;
    int64_t summed_at = 0;
    for (uint64_t commits = 0;;) {
      if (std::exchange(listed, commits) != commits) TRY(ListWaiting(request, overview));
      if (request.with_sessions() && summed != commits &&
          std::abs(NowMicros() - summed_at) > kMicrosBetweenSummaries) {
        TRY(store_.Query([&](Database& database) { return SumUpSessions(database, overview); }));
        summed = commits;
        summed_at = NowMicros();
      }
      if (std::string bytes = overview.SerializeAsString(); bytes != sent) {
        TRY(replies.send(overview));
        sent = std::move(bytes);
      }
      if (!request.follow()) return {};
      // Briefly, since held calls go on waiting until we notice that the caller has gone.
      TRY(server_.AwaitWake(replies.call, commits, /*only_briefly=*/true));
    }
  }

  Result<> ListWaiting(const v1::WatchRequest& watch, v1::Overview& overview) {
    overview.clear_requests();
    for (const v1::AccessRequest& asked : TRY(store_.Query(RequestsOnRecord))) {
      if (asked.answer() == v1::CHOICE_UNSPECIFIED && (asked.notify() || !watch.only_notify())) {
        *overview.add_requests() = asked;
      }
    }
    return {};
  }

  // The warden judges the answer, and takes the same one twice.
  UNARY_RPC(Answer, RequestAnswer, AccessRequest) {
    log_.CatchUp();
    for (v1::AccessRequest& asked : TRY(store_.Query(RequestsOnRecord))) {
      if (asked.id() != request.id()) continue;
      v1::ControlRequest control;
      *control.mutable_answer() = request;
      TRY(AskWarden(state_directory_, asked.session(), control));
      asked.set_answer(request.choice());
      return asked;
    }
    return Failure({Cat("no running session has a request `", request.id(), "`"),
                    "`safehouse requests` lists those that wait", ENOENT});
  }

  const std::string state_directory_;
};

}  // namespace

void StartRequestService(const DaemonContext& context) {
  context.server.Add<RequestService>(context);
}

}  // namespace safehouse
