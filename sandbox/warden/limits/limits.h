#pragma once

#include <functional>
#include <optional>

#include "sandbox/warden/session.h"

namespace safehouse {

// Holds the session to its time, its memory and its number of processes, on a thread of its own.
// Where a cgroup enforces the last two, this only says what the kernel has done. Returns what to
// call when the session has ended.
std::function<void()> StartEnforcingLimits(Session& session);

// For `kill_on_exit`.
void NoteCommandExit(Session& session);

// The rest is for each platform to supply.

struct ProcessUse {
  pid_t pid = 0;
  std::string name;
  uint64_t memory_bytes = 0;
  uint64_t threads = 0;
  uint64_t started = 0;  // only its order means anything
};

// A rough measure is quick, but counts a page once for each process that shares it.
enum class Measure { kRough, kFair };
std::optional<ProcessUse> MeasureProcess(pid_t pid, Measure measure);

// On macOS its variables follow them.
Strings ArgumentsOfProcess(pid_t pid);

// Writes to the process's standard error, if that is a pipe that it shares with its parent.
void TellProcess(pid_t pid, std::string_view text);

}  // namespace safehouse
