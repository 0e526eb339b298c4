#pragma once

#include <string>

#include "safehouse/v1/events.pb.h"

namespace safehouse {

// Fills in the branch and the commit that `workdir` has checked out. It runs no git, so both stay
// empty in a repository that keeps its refs in a reftable.
void DescribeCheckout(const std::string& workdir, const std::string& common_directory,
                      v1::SessionStarted::Repository& repository);

}  // namespace safehouse
