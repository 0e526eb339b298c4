#pragma once

#include "lib/compiler/policy_file.h"

namespace safehouse {

// "not read or write ~/.aws"
std::string DescribeStatement(const Statement& statement);

}  // namespace safehouse
