#pragma once

#include <string>
#include <vector>

#include "daemon/store/database.h"
#include "lib/base/json.h"
#include "safehouse/v1/audit.pb.h"

namespace safehouse {

struct AuditRecord {
  int64_t sequence = 0;
  int64_t time_micros = 0;
  std::string session;
  v1::RecordBody body;
  std::string hash;  // in hex
};

// Up to `limit` records, in order.
Result<std::vector<AuditRecord>> ReadAuditRecords(Database& database, int64_t after_sequence,
                                                  int64_t limit);

// "denial", "session.start", "policy.approve"...
std::string RecordKindName(const v1::RecordBody& body);

JsonObject RecordToJson(const AuditRecord& record);

// Each ends with its line break.
inline constexpr const char* kCsvHeaderLine =
    "sequence,time,session,kind,pid,process,operation,action,target,count,detail,hash\r\n";
std::string RecordToCsvLine(const AuditRecord& record);

}  // namespace safehouse
