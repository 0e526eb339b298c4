#pragma once

#include <string>
#include <string_view>

#include "daemon/store/database.h"
#include "safehouse/v1/sessions.pb.h"

namespace safehouse {

// The id that `reference` stands for: an id, the start of one, or "last". Fails with ENOENT.
Result<std::string> ResolveSession(Database& database, std::string_view reference);

// Running sessions are always listed, however old.
Result<v1::SessionList> ListSessions(Database& database, const v1::ListSessionsRequest& request);

Result<v1::SessionDetails> DescribeSession(Database& database, std::string_view reference);
Result<v1::SessionPolicy> CurrentSessionPolicy(Database& database, std::string_view reference);

}  // namespace safehouse
