#pragma once

#include <string>

#include "daemon/store/database.h"

namespace safehouse {

// Something that happened outside any session and belongs in the audit log.
struct AuditNote {
  std::string action;   // "policy.approve", "policy.revoke", "team.join", "team.sync"...
  std::string subject;  // the file, or the team's name
  std::string detail;   // "sha256 3f9a...", "version 6 to 7"
};

// Call it inside the Store::Write that makes the change, so that both happen or neither.
Result<> AppendAuditNote(Database& database, const AuditNote& note);

}  // namespace safehouse
