#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "daemon/store/database.h"
#include "lib/audit/record.h"
#include "safehouse/v1/audit.pb.h"

// The chain of lib/audit/record.h, as the database keeps it.
namespace safehouse {

// The same for denials that are repeats of one another, whichever process made them.
int64_t FoldOf(const v1::Denial& denial);
int64_t RepeatsOf(const v1::Denial& denial);

Result<v1::RecordBody> ParseRecordBody(std::string_view bytes);

// For any kind but a denial. Oldest first.
Result<> ForEachEvent(Database& database, const std::string& session, RecordKind kind,
                      const std::function<void(const v1::Event&)>& visit);

// Up to `limit` records, in order.
Result<std::vector<AuditRecord>> ReadAuditRecords(Database& database, int64_t after_sequence,
                                                  int64_t limit);

Result<int64_t> HeadSequence(Database& database);

// Appends within one transaction, which must end with Finish.
class ChainWriter {
 public:
  static Result<ChainWriter> Open(Database& database);

  // Returns the record's sequence number.
  Result<int64_t> Append(int64_t time, std::string_view session, const v1::RecordBody& body);
  Result<> Finish();

 private:
  Database* database_ = nullptr;
  int64_t sequence_ = 0;
  std::string hash_;
};

// For a record that belongs to no session, dated now.
Result<> AppendOneRecord(Database& database, const v1::RecordBody& body);

// Walks the whole chain. A broken one is an answer, not an error.
Result<v1::VerifyResponse> VerifyChain(Database& database, const v1::VerifyRequest& request);

// Something that happened outside any session and belongs in the audit log.
struct AuditNote {
  std::string action;   // "policy.approve", "policy.revoke", "team.join", "team.sync"...
  std::string subject;  // the file, or the team's name
  std::string detail;   // "sha256 3f9a...", "version 6 to 7"
};

// Call it inside the Store::Write that makes the change, so that both happen or neither.
Result<> AppendAuditNote(Database& database, const AuditNote& note);

}  // namespace safehouse
