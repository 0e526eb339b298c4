#pragma once

#include <cstdint>

#include "lib/base/arguments.h"
#include "lib/base/result.h"

// Options that the commands which read the audit log share.
namespace safehouse {

// Microseconds since the epoch; 0 without the option.
Result<int64_t> SinceOf(const Arguments& arguments);
Result<int64_t> UntilOf(const Arguments& arguments);

// The log holds paths with their links resolved.
Result<std::string> AsLogged(const std::string& path, const std::string& home);
// Empty without --dir.
Result<std::string> DirectoryOf(const Arguments& arguments);

// 0 stands for no limit. JSON is read by programs, so its default is higher.
Result<uint32_t> LimitOf(const Arguments& arguments);

// Empty without --session, and a whole id for `last`. An empty value, as from an unset variable, is
// refused.
Result<std::string> SessionOf(const Arguments& arguments);

}  // namespace safehouse
