#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "daemon/store/database.h"
#include "safehouse/v1/audit.pb.h"

// The audit log is a hash chain. A record's hash is the SHA-256 of
//
//   <previous hash, 32 bytes> <SHA-256 of its body, 32 bytes> "<sequence> <time> <kind> <session>"
//
// Hashing the body apart lets retention erase it and leave the chain whole.
namespace safehouse {

// Stored: never renumber.
enum class RecordKind : int64_t {
  kUnknown = 0,
  kNote = 1,
  kSessionStarted = 2,
  kDenial = 3,
  kProgram = 4,
  kRule = 5,
  kTraffic = 6,
  kDropped = 7,
  kSessionEnded = 8,
  kRetention = 9,
  kRequest = 10,
  kCommand = 11,
  kFiles = 12,
  kBrokered = 13,
  kPush = 14,
  kSignature = 15,
};

RecordKind KindOf(const v1::RecordBody& body);
inline int64_t Stored(RecordKind kind) { return static_cast<int64_t>(kind); }

struct RecordHeader {
  int64_t sequence = 0;
  int64_t time = 0;
  int64_t kind = 0;
  std::string_view session;
};

std::string ChainHash(std::string_view previous_hash, std::string_view body_digest,
                      const RecordHeader& header);

// The same for denials that are repeats of one another, whichever process made them.
int64_t FoldOf(const v1::Denial& denial);
int64_t RepeatsOf(const v1::Denial& denial);

// How many denials `event` counts in place of their records, and the reason in words.
int64_t DroppedIn(const v1::Event& event);
std::string WhyDropped(int system_code);

Result<v1::RecordBody> ParseRecordBody(std::string_view bytes);

// For any kind but a denial. Oldest first.
Result<> ForEachEvent(Database& database, const std::string& session, RecordKind kind,
                      const std::function<void(const v1::Event&)>& visit);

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
