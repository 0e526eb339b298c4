#include "daemon/audit/service.h"

#include <set>

#include "daemon/audit/audit_log.h"
#include "daemon/audit/chain.h"
#include "daemon/audit/denial_queries.h"
#include "daemon/audit/export.h"
#include "daemon/audit/notes.h"
#include "daemon/audit/session_queries.h"
#include "daemon/audit/verify.h"

namespace safehouse {
namespace {

constexpr int kItemsPerMessage = 500;

// The streams that wait for new records.
class Followers {
 public:
  // Runs `follow` with `replies` among them.
  Result<> While(RpcReplies& replies, const std::function<Result<>()>& follow) {
    const auto leave = [this](RpcReplies* member) {
      const std::lock_guard lock(mutex_);
      members_.erase(member);
    };
    const std::unique_ptr<RpcReplies, decltype(leave)> membership(&replies, leave);
    {
      const std::lock_guard lock(mutex_);
      members_.insert(&replies);
    }
    return follow();
  }

  void WakeAll() {
    const std::lock_guard lock(mutex_);
    for (RpcReplies* member : members_) member->Wake();
  }

 private:
  std::mutex mutex_;
  std::set<RpcReplies*> members_;
};

class AuditService {
 public:
  AuditService(const DaemonContext& context, const AuditLimits& limits)
      : store_(context.store), log_(store_, limits, context.locations.state_directory) {
    store_.OnCommit([this] { followers_.WakeAll(); });
  }

  AuditLog& log() { return log_; }

  // Catches up, then answers from one view of the database.
  template <typename Answer>
  auto Query(Answer answer) {
    log_.CatchUp();
    return store_.Query(answer);
  }

  Result<v1::SessionList> List(const v1::ListSessionsRequest& request) {
    const std::vector<v1::Notice> warnings = log_.CatchUp();
    v1::SessionList list =
        TRY(store_.Query([&](Database& database) { return ListSessions(database, request); }));
    list.mutable_warnings()->Add(warnings.begin(), warnings.end());
    return list;
  }

  Result<> Denials(v1::DenialQuery query, RpcReplies& replies) {
    std::vector<v1::Notice> warnings = log_.CatchUp();
    if (const std::string caveat = log_.caveat(); !caveat.empty()) {
      warnings.emplace_back().set_text(caveat);
    }
    query.set_session(TRY(ResolveIfGiven(query.session())));
    int64_t cursor = query.resume_after();
    if (cursor == 0) {
      v1::DenialBatch recent =
          TRY(store_.Query([&](Database& database) { return RecentDenials(database, query); }));
      recent.mutable_warnings()->Add(warnings.begin(), warnings.end());
      recent.set_session(query.session());
      cursor = recent.cursor();
      TRY(SendInPieces(std::move(recent), replies));
    }
    if (!query.follow()) return {};
    return followers_.While(replies, [&] { return Follow(query, cursor, replies); });
  }

  Result<v1::VerifyResponse> Verify(const v1::VerifyRequest& request) {
    v1::VerifyResponse report =
        TRY(Query([&](Database& database) { return VerifyChain(database, request); }));
    for (const std::string& file : store_.SetAsideFiles()) report.add_damaged_databases(file);
    return report;
  }

  // Holds no transaction while the caller reads, which may be slowly.
  Result<> Export(const v1::ExportRequest& request, RpcReplies& replies) {
    const int64_t head = TRY(Query(HeadSequence));
    const std::string session = TRY(ResolveIfGiven(request.session()));
    v1::ExportChunk chunk;
    if (request.csv()) chunk.set_text(CsvHeaderLine());
    for (int64_t cursor = request.after_sequence();; chunk.clear_text()) {
      const std::vector<AuditRecord> records = TRY(store_.Query([&](Database& database) {
        return ReadAuditRecords(database, cursor, kItemsPerMessage);
      }));
      for (const AuditRecord& record : records) {
        cursor = record.sequence;
        if (record.time_micros < request.since_micros()) continue;
        if (!session.empty() && record.session != session) continue;
        *chunk.mutable_text() +=
            request.csv() ? RecordToCsvLine(record) : RecordToJson(record).Render() + "\n";
      }
      TRY(replies.Send(chunk));
      if (records.empty() || cursor >= head) return {};
    }
  }

 private:
  Result<std::string> ResolveIfGiven(const std::string& reference) {
    if (reference.empty()) return reference;
    return store_.Query([&](Database& database) { return ResolveSession(database, reference); });
  }

  // The last piece carries the warnings and the cursor.
  static Result<> SendInPieces(v1::DenialBatch batch, RpcReplies& replies) {
    google::protobuf::RepeatedPtrField<v1::FoldedDenial> denials;
    denials.Swap(batch.mutable_denials());
    v1::DenialBatch piece;
    for (v1::FoldedDenial& denial : denials) {
      if (piece.denials_size() == kItemsPerMessage) {
        TRY(replies.Send(piece));
        piece.Clear();
      }
      *piece.add_denials() = std::move(denial);
    }
    batch.mutable_denials()->Swap(piece.mutable_denials());
    return replies.Send(batch);
  }

  Result<> Follow(const v1::DenialQuery& query, int64_t cursor, RpcReplies& replies) {
    for (;;) {
      v1::DenialBatch batch = TRY(
          store_.Query([&](Database& database) { return DenialsAfter(database, query, cursor); }));
      const bool log_goes_on = batch.more();
      batch.clear_more();
      cursor = batch.cursor();
      if (!batch.denials().empty() || !batch.warnings().empty()) TRY(replies.Send(batch));
      if (!log_goes_on) TRY(replies.WaitForWake());
    }
  }

  Store& store_;
  AuditLog log_;
  Followers followers_;
};

void AddAuditRpcs(RpcTable& rpcs, const std::shared_ptr<AuditService>& service) {
  rpcs.Unary<v1::ListSessionsRequest>("safehouse.v1.Sessions/List",
                                      std::bind_front(&AuditService::List, service));
  rpcs.Unary<v1::SessionRef>(
      "safehouse.v1.Sessions/Show", [service](const v1::SessionRef& session) {
        return service->Query(
            [&](Database& database) { return DescribeSession(database, session.id()); });
      });
  rpcs.Unary<v1::SessionRef>(
      "safehouse.v1.Sessions/GetPolicy", [service](const v1::SessionRef& session) {
        return service->Query(
            [&](Database& database) { return CurrentSessionPolicy(database, session.id()); });
      });
  rpcs.Streaming<v1::DenialQuery>("safehouse.v1.Sessions/Denials",
                                  std::bind_front(&AuditService::Denials, service));
  rpcs.Unary<v1::VerifyRequest>("safehouse.v1.Audit/Verify",
                                std::bind_front(&AuditService::Verify, service));
  rpcs.Streaming<v1::ExportRequest>("safehouse.v1.Audit/Export",
                                    std::bind_front(&AuditService::Export, service));
}

}  // namespace

Result<SessionFeed*> StartAuditService(const DaemonContext& context) {
  const AuditLimits limits = TRY(ReadAuditLimits(context.locations.config_directory));
  const auto service = std::make_shared<AuditService>(context, limits);
  AddAuditRpcs(context.rpcs, service);
  if (const std::string& damaged = context.store.just_set_aside(); !damaged.empty()) {
    TRY(context.store.Write([&](Database& database) {
      return AppendAuditNote(database,
                             {"database.damaged", damaged, "set aside; a new log begins"});
    }));
  }
  TRY(service->log().StartListening());
  return &service->log();
}

}  // namespace safehouse
