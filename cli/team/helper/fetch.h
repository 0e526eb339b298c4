#pragma once

#include <string>

#include "lib/base/result.h"
#include "safehouse/v1/teams.pb.h"

namespace safehouse {

// Gets a set's files within the limits on their size, and vouches for none of them.
Result<v1::FetchedSet> FetchSet(const v1::FetchRequest& request);

Result<v1::FetchedSet> ReadSetDirectory(const std::string& directory);

Failure NotAPlainFile(std::string_view path);

}  // namespace safehouse
