#pragma once

#include <string>
#include <string_view>

#include "lib/base/result.h"

// The daemon's own log, for diagnosis. Safe from any thread; text is made printable.
namespace safehouse {

// Until this is called, nothing is logged.
Result<> OpenLog(const std::string& path);

void LogInfo(std::string_view text);
void LogError(const Error& error);

}  // namespace safehouse
