#include "daemon/audit/audit_log.h"
#include "daemon/audit/chain.h"
#include "daemon/audit/queries.h"
#include "daemon/server/rpc_service.h"
#include "lib/audit/record_text.h"
#include "safehouse/v1/audit.grpc.pb.h"
#include "safehouse/v1/sessions.grpc.pb.h"

// Each of these calls first takes in whatever the wardens have written.
namespace safehouse {
namespace {

constexpr int kItemsPerMessage = 500;
constexpr size_t kLongestNote = 4096;
constexpr std::string_view kCommandNotes =
    "changes.apply changes.undo mcp.unwrap mcp.wrap secret.approve secret.remove secret.set";

Result<std::string> ResolveIfGiven(Store& store, const std::string& reference) {
  if (reference.empty()) return reference;
  return store.Query(ResolveSession, reference);
}

class SessionService final : public RpcService<v1::Sessions> {
  using RpcService::RpcService;

  UNARY_RPC(List, ListSessionsRequest, SessionList) {
    const std::vector<v1::Notice> warnings = log_.CatchUp();
    v1::SessionList list = TRY(store_.Query(ListSessions, request));
    list.mutable_warnings()->Add(warnings.begin(), warnings.end());
    return list;
  }

  UNARY_RPC(Find, SessionRef, SessionRef) {
    log_.CatchUp();
    v1::SessionRef found;
    found.set_id(TRY(store_.Query(FindSession, request)));
    return found;
  }

  UNARY_RPC(Show, SessionRef, SessionDetails) {
    log_.CatchUp();
    return store_.Query(DescribeSession, TRY(store_.Query(FindSession, request)));
  }

  UNARY_RPC(GetPolicy, SessionRef, SessionPolicy) {
    log_.CatchUp();
    return store_.Query(CurrentSessionPolicy, TRY(store_.Query(FindSession, request)));
  }

  REPLYING_RPC(ServerSplitStreamer, Denials, DenialQuery, DenialBatch) {
    std::vector<v1::Notice> warnings = log_.CatchUp();
    if (const std::string caveat = log_.CatchUpWithFeed(); !caveat.empty()) {
      warnings.emplace_back().set_text(caveat);
    }
    v1::DenialQuery query = request;
    query.set_session(TRY(ResolveIfGiven(store_, query.session())));
    int64_t cursor = query.resume_after();
    if (cursor == 0) {
      v1::DenialBatch recent =
          TRY(store_.Query(query.summary() ? SummarizeDenials : RecentDenials, query));
      recent.mutable_warnings()->Add(warnings.begin(), warnings.end());
      recent.set_session(query.session());
      cursor = recent.cursor();
      TRY(SendInPieces(std::move(recent), replies));
    }
    for (uint64_t commits = 0; query.follow() && !query.summary();) {
      v1::DenialBatch batch = TRY(store_.Query(DenialsAfter, query, cursor));
      const bool log_goes_on = batch.more();
      batch.clear_more();
      cursor = batch.cursor();
      if (!batch.denials().empty() || !batch.warnings().empty()) TRY(replies.send(batch));
      if (!log_goes_on) TRY(server_.AwaitWake(replies.call, commits));
    }
    return {};
  }

  // The last piece carries the warnings and the cursor.
  static Result<> SendInPieces(v1::DenialBatch batch, const Replies<v1::DenialBatch>& replies) {
    google::protobuf::RepeatedPtrField<v1::FoldedDenial> denials;
    denials.Swap(batch.mutable_denials());
    v1::DenialBatch piece;
    for (v1::FoldedDenial& denial : denials) {
      if (piece.denials_size() == kItemsPerMessage) {
        TRY(replies.send(piece));
        piece.Clear();
      }
      *piece.add_denials() = std::move(denial);
    }
    batch.mutable_denials()->Swap(piece.mutable_denials());
    return replies.send(batch);
  }
};

class AuditService final : public RpcService<v1::Audit> {
  using RpcService::RpcService;

  UNARY_RPC(Verify, VerifyRequest, VerifyResponse) {
    log_.CatchUp();
    v1::VerifyResponse report = TRY(store_.Query(VerifyChain, request));
    for (const std::string& file : store_.SetAsideFiles()) report.add_damaged_databases(file);
    return report;
  }

  UNARY_RPC(Note, RecordBody::Note, NoteResponse) {
    // The daemon's own kinds, such as approvals, must stay its own word.
    if (!Contains(Split(kCommandNotes, ' '), request.action())) {
      return FailWithCode(EINVAL, "cannot record that action", Cat("choose from: ", kCommandNotes));
    }
    TRY(store_.Write(AppendAuditNote,
                     AuditNote{request.action(), request.subject().substr(0, kLongestNote),
                               request.detail().substr(0, kLongestNote)}));
    return {};
  }

  // Holds no transaction while the caller reads, which may be slowly.
  REPLYING_RPC(ServerSplitStreamer, Export, ExportRequest, ExportChunk) {
    log_.CatchUp();
    const int64_t head = TRY(store_.Query(HeadSequence));
    const std::string session = TRY(ResolveIfGiven(store_, request.session()));
    std::map<std::string, bool> in_directory;
    v1::ExportChunk chunk;
    if (request.csv()) chunk.set_text(kCsvHeaderLine);
    for (int64_t cursor = request.after_sequence();; chunk.clear_text()) {
      const auto records = TRY(store_.Query(ReadAuditRecords, cursor, kItemsPerMessage));
      for (const AuditRecord& record : records) {
        cursor = record.sequence;
        if (record.time_micros < request.since_micros()) continue;
        if (request.until_micros() != 0 && record.time_micros > request.until_micros()) continue;
        if (!request.directory().empty()) {
          const auto [known, is_new] = in_directory.try_emplace(record.session);
          if (is_new)
            known->second = TRY(store_.Query(WorkedIn, record.session, request.directory()));
          if (!known->second) continue;
        }
        if (!session.empty() && record.session != session) continue;
        *chunk.mutable_text() +=
            request.csv() ? RecordToCsvLine(record) : RecordToJson(record).Render() + "\n";
      }
      TRY(replies.send(chunk));
      if (records.empty() || cursor >= head) return {};
    }
  }
};

}  // namespace

Result<> StartAuditServices(const DaemonContext& context) {
  context.server.Add<SessionService>(context);
  context.server.Add<AuditService>(context);
  context.store.OnCommit([&server = context.server] { server.WakeStreams(); });
  if (const std::string& damaged = context.store.just_set_aside(); !damaged.empty()) {
    TRY(context.store.Write(AppendAuditNote,
                            AuditNote{"database.damaged", damaged, "set aside; a new log begins"}));
  }
  return context.log.StartListening();
}

}  // namespace safehouse
