#pragma once

#include <string>

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"

// The half of a trial that runs inside the session.
namespace safehouse {

// Set for that copy of `doctor`, to "TRIAL,PID,PORT,PORT": a process outside, a port that must be
// out of reach, and one that an allowlist names.
inline constexpr const char* kTrialVariable = "SAFEHOUSE_DOCTOR_TRIAL";

// Probes, sends a frame on standard output, and waits for one while the outside takes its turn.
// Then prints "<guarantee> <0 or 1>" lines.
Result<> RunProbes(const std::string& description);

// Linux's sockets that have a name and no file.
Result<UniqueFd> ListenAbstract(const std::string& name);

}  // namespace safehouse
