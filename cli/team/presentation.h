#pragma once

#include <cstdint>
#include <string>

#include "cli/common/delivery.h"
#include "lib/base/json.h"
#include "safehouse/v1/teams.pb.h"

namespace safehouse {

// Each of its lists shows at most `most_lines`, and says how many more there are.
std::string DescribeTeam(const v1::TeamStatus& team, size_t most_lines = SIZE_MAX);
JsonObject TeamAsJson(const v1::TeamStatus& team);

// Where audit records go and what they hold, as rows for FormatColumns.
std::vector<Strings> ExportRows(const v1::ExportStatus& status);

}  // namespace safehouse
