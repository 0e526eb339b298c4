#pragma once

#include <string>

#include "daemon/audit/chain.h"
#include "daemon/audit/retention.h"
#include "safehouse/v1/sessions.pb.h"

namespace safehouse {

// A session's policy as the database keeps it.
struct DigestedPolicy {
  std::string encoded;  // as it came
  std::string canonical;
  std::string sha256;  // of `canonical`, in hex
};

// Adds to one session's records and totals, within one transaction.
class SessionWriter {
 public:
  static Result<SessionWriter> Open(Database& database, const AuditLimits& limits, std::string id);

  bool is_stored() const { return stored_; }
  bool is_running() const { return stored_ && state_ == v1::SESSION_STATE_RUNNING; }

  // Comes first, for a session that is not stored yet.
  Result<> Start(const v1::Event& event, const DigestedPolicy& policy);
  Result<> Add(const v1::Event& event);
  // Ends the session on behalf of a warden that did not.
  Result<> MarkLost();
  void SetSpoolOffset(uint64_t offset) { spool_offset_ = static_cast<int64_t>(offset); }

  Result<> Finish();

 private:
  Result<> End(const v1::RecordBody& body, v1::SessionState state);
  Result<> Record(v1::RecordBody body);
  bool HasRoomFor(const v1::Event& event) const;

  Database* database_ = nullptr;
  AuditLimits limits_;
  ChainWriter chain_;
  std::string id_;
  bool stored_ = false;
  int64_t state_ = v1::SESSION_STATE_RUNNING;
  int64_t last_time_ = 0;
  int64_t spool_offset_ = 0;
  int64_t kept_records_ = 0;
  int64_t kept_bytes_ = 0;
  int64_t denials_ = 0;
  int64_t unrecorded_ = 0;
  int64_t unchained_ = 0;
};

// What a record with a body of this size takes in the database, with its hash and index entries.
inline int64_t RecordFootprint(size_t body_bytes) { return static_cast<int64_t>(body_bytes) + 128; }

}  // namespace safehouse
