#pragma once

#include <linux/filter.h>

#include <vector>

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"

namespace safehouse {

using SeccompProgram = std::vector<sock_filter>;

// Each includes those before it.
enum class Observation {
  kNone,
  kRareCalls,  // execs, sockets, signals, and making folders, links and new names
  kWrites,
  kOpens,
  kReadsAndWrites,
};

struct SessionFilterOptions {
  Observation observation = Observation::kNone;
  // What stands in for namespaces and newer Landlock where those are missing.
  bool refuse_unix_sockets = false;
  bool refuse_internet_sockets = false;
  bool refuse_truncate_by_path = false;
  bool refuse_system_v_ipc = false;
};

Result<SeccompProgram> BuildSessionFilter(const SessionFilterOptions& options);

// For RunReadOnly: also refuses what Landlock leaves open.
Result<SeccompProgram> BuildHelperFilter();

// For the warden: no hold on other processes beyond reading and signalling them. No network either,
// unless it starts a gateway, which inherits the filter.
Result<SeccompProgram> BuildWardenFilter(bool starts_gateway);

// Tells our filter from a container's or a service manager's.
bool IsUnderSessionFilter();

// seccomp(2)'s result. Safe between fork and exec.
int LoadFilter(const SeccompProgram& program, unsigned flags);

// Fails with EBUSY if an enclosing sandbox has a listener already.
Result<UniqueFd> LoadFilterWithListener(const SeccompProgram& program);

}  // namespace safehouse
