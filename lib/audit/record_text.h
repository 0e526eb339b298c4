#pragma once

#include <string>

#include "lib/audit/record.h"
#include "lib/base/json.h"

namespace safehouse {

// "denial", "session.start", "policy.approve"...
std::string RecordKindName(const v1::RecordBody& body);

// It depends on the record alone, so that an exported line can be checked against its proof.
JsonObject RecordToJson(const AuditRecord& record);

// Each ends with its line break.
inline constexpr const char* kCsvHeaderLine =
    "sequence,time,session,kind,pid,process,operation,action,target,count,detail,hash\r\n";
std::string RecordToCsvLine(const AuditRecord& record);

}  // namespace safehouse
