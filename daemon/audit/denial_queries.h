#pragma once

#include <cstdint>

#include "daemon/store/database.h"
#include "safehouse/v1/sessions.pb.h"

// In both, `query.session` is a whole id or empty.
namespace safehouse {

// Reads back from the present only as far as the limit needs, so the log's length does not matter.
Result<v1::DenialBatch> RecentDenials(Database& database, const v1::DenialQuery& query);

// Those in the next stretch of the log after `cursor`. Sets `more` if the log goes on.
Result<v1::DenialBatch> DenialsAfter(Database& database, const v1::DenialQuery& query,
                                     int64_t cursor);

}  // namespace safehouse
