#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lib/base/unique_fd.h"
#include "sandbox/launch/session_processes.h"

// What /proc says about other processes.
namespace safehouse {

// Empty if the process is gone.
std::string ReadProcFile(pid_t pid, std::string_view name);

// The process that `thread` belongs to.
Actor ActorOf(pid_t thread);

// A field of /proc/PID/status, such as "PPid"; 0 if the process is gone.
pid_t StatusNumber(pid_t pid, std::string_view field);

// False for one that has exited and is only waiting to be reaped.
bool IsAlive(pid_t pid);

// How a process ended that is no child of ours, as waitpid would say. Before Linux 6.15 it is known
// only until its parent has asked. `process` is a pidfd.
std::optional<int> WaitStatusOf(pid_t pid, int process);

// From now on, asks the ancestor at the other end. Call it before the first read.
void ReadMemoryThrough(UniqueFd relay);

// These read a process that can change its memory at any time, so no guarantee rests on them.
std::optional<std::string> ReadBytes(pid_t pid, uint64_t address, size_t size);
std::optional<std::string> ReadPath(pid_t pid, uint64_t address);
// The first 256 strings of an `argv`, each cut at 16 KiB.
Strings ReadArguments(pid_t pid, uint64_t address);

}  // namespace safehouse
