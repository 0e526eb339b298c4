#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/strings.h"
#include "safehouse/v1/policy.pb.h"

namespace safehouse {

// What a launch knows beyond its policy. `safehouse profile` leaves all of it empty.
struct SeatbeltOptions {
  std::string session{};                   // tags every denial report
  std::vector<uint16_t> loopback_ports{};  // all that an allowlist session may connect to
  std::string temporary_directory{};       // the session's own, where it may make sockets
  std::string terminal{};                  // the one existing terminal that it may open by name
  Strings inherited_files{};               // behind its descriptors; fstat needs their metadata
  bool chooses_errno = true;               // not every macOS is known to accept that
};

// Complete Seatbelt text, as `sandbox-exec -f` takes it. Its file verdicts are the Evaluator's for
// `policy` plus ImpliedSeatbeltRules, less the renames that would move a path out of a rule.
Result<std::string> CompileSeatbelt(const v1::Policy& policy, const SeatbeltOptions& options);

// Hands the profile to `apply`. If that refuses it, tries once more without the chosen errnos.
Result<> CompileAndApplySeatbelt(const v1::Policy& policy, SeatbeltOptions options,
                                 const std::function<Result<>(const std::string&)>& apply);

// What every macOS session gets without asking: the root directory's listing, metadata on the way
// to each grant, and sockets in its project and temporary directory. They reopen no deny.
std::vector<v1::FileRule> ImpliedSeatbeltRules(const v1::Policy& policy,
                                               const SeatbeltOptions& options);

// The line that follows each denial report of a session.
inline constexpr std::string_view kReportTagPrefix = "safehouse:";

// Two Mach names that nothing serves. Only a process of this session may look up the first and
// may not look up the second, which is how its processes are told from all others.
struct SessionMarks {
  std::string allowed;
  std::string denied;
};
SessionMarks MarksOfSession(std::string_view session);

}  // namespace safehouse
