#include "sandbox/linux/processes.h"

#include <sys/ioctl.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "lib/base/clock.h"
#include "lib/base/files.h"
#include "lib/base/proc_text.h"
#include "sandbox/linux/process_memory.h"

namespace safehouse {
namespace {

constexpr uint64_t kSmallestPage = 4096;

std::optional<MemoryRelay> memory_relay;

// The next page need not be mapped.
std::optional<std::string> ReadWithinPage(pid_t pid, uint64_t address) {
  return ReadBytes(pid, address, std::min<uint64_t>(512, kSmallestPage - address % kSmallestPage));
}

// False if `text` is cut short.
bool ReadString(pid_t pid, uint64_t address, size_t limit, std::string& text) {
  while (text.size() < limit) {
    const auto piece = ReadWithinPage(pid, address + text.size());
    if (!piece) break;
    const size_t end = piece->find('\0');
    text.append(*piece, 0, end);
    if (end != std::string::npos) return true;
  }
  return false;
}

}  // namespace

std::string ReadProcFile(pid_t pid, std::string_view name) {
  return ReadFile(Cat("/proc/", pid, "/", name)).value_or("");
}

pid_t StatusNumber(pid_t pid, std::string_view field) {
  return static_cast<pid_t>(
      ParseInteger(ProcField(ReadProcFile(pid, "status"), field)).value_or(0));
}

bool IsAlive(pid_t pid) {
  const std::string status = ReadProcFile(pid, "status");
  return !status.empty() &&
         (!ProcField(status, "State").starts_with('Z') || ProcField(status, "Threads") != "1");
}

Actor ActorOf(pid_t thread) {
  // A thread's status is slow to read, and in a flood it is the same thread each time. Its number
  // cannot come round again within this long.
  constexpr int64_t kKeptMicros = 100'000;
  thread_local pid_t known_thread = 0;
  thread_local pid_t group = 0;
  thread_local int64_t read_at = 0;
  if (const int64_t now = NowMicros();
      thread != known_thread || std::abs(now - read_at) > kKeptMicros) {
    known_thread = thread;
    group = StatusNumber(thread, "Tgid");
    read_at = now;
  }
  Actor actor{group == 0 ? thread : group, {}};
  actor.name = ReadProcFile(actor.pid, "comm");
  if (actor.name.ends_with('\n')) actor.name.pop_back();
  return actor;
}

std::optional<int> WaitStatusOf(pid_t pid, int process) {
  constexpr uint64_t kWithExit = 1U << 3;
  struct ProcessInfo {  // the kernel's pidfd_info, which older headers lack
    uint64_t mask, cgroup;
    std::array<uint32_t, 11> ids;
    int32_t wait_status;
  } info{.mask = kWithExit};
  const std::string stat = ReadProcFile(pid, "stat");
  if (ioctl(process, _IOWR(0xFF, 11, ProcessInfo), &info) == 0 && (info.mask & kWithExit) != 0) {
    return info.wait_status;
  }
  if (StatField(stat, 3) != "Z") return std::nullopt;
  return static_cast<int>(ParseInteger(StatField(stat, 52)).value_or(0));
}

void ReadMemoryThrough(UniqueFd relay) { memory_relay.emplace(std::move(relay)); }

std::optional<std::string> ReadBytes(pid_t pid, uint64_t address, size_t size) {
  return memory_relay ? memory_relay->Read(pid, address, size)
                      : ReadProcessMemory(pid, address, size);
}

std::optional<std::string> ReadPath(pid_t pid, uint64_t address) {
  std::string path;
  return ReadString(pid, address, PATH_MAX, path) ? std::optional(std::move(path)) : std::nullopt;
}

Strings ReadArguments(pid_t pid, uint64_t address) {
  constexpr size_t kMaxArguments = 256;
  constexpr size_t kLongestArgument = 16384;
  Strings arguments;
  for (std::string pointers; arguments.size() < kMaxArguments; address += sizeof address) {
    if (pointers.size() < sizeof address) pointers = ReadWithinPage(pid, address).value_or("");
    uint64_t argument = 0;
    if (pointers.size() >= sizeof argument)
      std::memcpy(&argument, pointers.data(), sizeof argument);
    if (argument == 0) break;
    pointers.erase(0, sizeof argument);
    ReadString(pid, argument, kLongestArgument, arguments.emplace_back());
  }
  return arguments;
}

}  // namespace safehouse
