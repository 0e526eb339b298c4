#pragma once

#include "common/result.h"
#include "common/unique_fd.h"

// Where a launch cannot simply exec, the calling process stays behind as the command's stand-in:
// it passes signals on, stops when the command stops, and ends as the command ends. Each of these
// returns in the child, which goes on to become the command.
namespace safehouse {

struct StandIn {
  int kept = -1;  // the one descriptor that it holds open
  // Called when `kept` is readable, until it returns false.
  bool (*serve)(int kept) = nullptr;
  void (*before_ending)() = nullptr;
};

Result<> ContinueBehind(const StandIn& stand_in);

// Yama lets only an ancestor read a process's memory, and the warden is none. Returns the socket on
// which the stand-in reads for it.
Result<UniqueFd> ContinueBehindMemoryRelay();

// A container's first process inherits every orphan, and its end kills the warden in mid-record.
// Does nothing in any other process.
Result<> ContinueBehindInitIfFirst();

}  // namespace safehouse
