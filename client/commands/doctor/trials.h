#pragma once

#include <map>
#include <string>

#include "common/result.h"
#include "common/strings.h"

// Guarantees are proved by trying to break them, in real sessions on scratch files.
namespace safehouse {

// Set for the copy of `doctor` that runs inside those sessions.
inline constexpr const char* kTrialVariable = "SAFEHOUSE_DOCTOR_TRIAL";

// Whether each guarantee held, of the `expected` ones that could be tried. Uses a HOME and a daemon
// of its own, so that the user's log stays free of these denials.
Result<std::map<std::string, bool>> TryGuarantees(const Strings& expected);

// The half inside: prints "<guarantee> <0 or 1>" lines.
Result<> RunTrialsInside(const std::string& description);

}  // namespace safehouse
