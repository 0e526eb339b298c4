#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/strings.h"
#include "lib/base/unique_fd.h"

// Guarantees are proved by trying to break them, in real sessions on scratch files.
namespace safehouse {

inline constexpr int kPatienceSeconds = 30;

struct TrialResults {
  std::map<std::string, bool> held;  // by the guarantee's name
  std::vector<Error> failed_to_run;  // sessions that needed more than the default policy
};

// Tries the `expected` guarantees. Uses a HOME and a daemon of its own, so that the user's log
// stays free of these denials.
Result<TrialResults> TryGuarantees(const Strings& expected);

// What weakens a container that we are running in. Empty outside one.
std::vector<Error> ContainerWarnings(const std::string& home);

// The half of a trial that runs inside the session.

// Set for that copy of `doctor`, to "TRIAL,PID,PORT,PORT": a process outside, a port that must be
// out of reach, and one that an allowlist names.
inline constexpr const char* kTrialVariable = "SAFEHOUSE_DOCTOR_TRIAL";

// Probes, sends a frame on standard output, and waits for one while the outside takes its turn.
// Then prints "<guarantee> <0 or 1>" lines.
Result<> RunProbes(const std::string& description);

// Linux's sockets that have a name and no file.
Result<UniqueFd> ListenAbstract(const std::string& name);

}  // namespace safehouse
