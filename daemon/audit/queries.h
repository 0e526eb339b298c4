#pragma once

#include <string>
#include <string_view>

#include "daemon/store/database.h"
#include "safehouse/v1/sessions.pb.h"

namespace safehouse {

// The id that `reference` stands for: an id, the start of one, or "last". Fails with ENOENT.
Result<std::string> ResolveSession(Database& database, std::string_view reference);

// The same, where "last" is the latest session of the caller's project, if that has any.
Result<std::string> FindSession(Database& database, const v1::SessionRef& reference);

// Running sessions are always listed, however old.
Result<v1::SessionList> ListSessions(Database& database, const v1::ListSessionsRequest& request);

// The totals for each host.
Result<std::vector<v1::HostTraffic>> TrafficOf(Database& database, const std::string& id);

// True if the session's workdir is `directory` or under it.
Result<bool> WorkedIn(Database& database, const std::string& session, std::string_view directory);

Result<v1::SessionDetails> DescribeSession(Database& database, std::string_view reference);
Result<v1::SessionPolicy> CurrentSessionPolicy(Database& database, std::string_view reference);

// In these, `query.session` is a whole id or empty.

// Reads back from the present only as far as the limit needs, so the log's length does not matter.
Result<v1::DenialBatch> RecentDenials(Database& database, const v1::DenialQuery& query);

// One for each target and rule, the commonest first. It reads the whole log.
Result<v1::DenialBatch> SummarizeDenials(Database& database, const v1::DenialQuery& query);

// Those in the next stretch of the log after `cursor`. Sets `more` if the log goes on.
Result<v1::DenialBatch> DenialsAfter(Database& database, const v1::DenialQuery& query,
                                     int64_t cursor);

}  // namespace safehouse
