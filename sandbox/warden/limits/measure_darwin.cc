#include <libproc.h>
#include <sys/resource.h>
#include <sys/sysctl.h>

#include <array>

#include "sandbox/warden/limits/limits.h"

namespace safehouse {

// The footprint is what Activity Monitor shows, and counts a shared page only once.
std::optional<ProcessUse> MeasureProcess(pid_t pid, Measure /*measure*/) {
  proc_taskallinfo task{};
  rusage_info_v2 usage{};
  if (proc_pidinfo(pid, PROC_PIDTASKALLINFO, 0, &task, sizeof task) <= 0 ||
      proc_pid_rusage(pid, RUSAGE_INFO_V2, reinterpret_cast<rusage_info_t*>(&usage)) != 0) {
    return std::nullopt;
  }
  return ProcessUse{pid, task.pbsd.pbi_comm, usage.ri_phys_footprint,
                    static_cast<uint64_t>(task.ptinfo.pti_threadnum), usage.ri_proc_start_abstime};
}

Strings ArgumentsOfProcess(pid_t pid) {
  std::array<int, 3> name{CTL_KERN, KERN_PROCARGS2, pid};
  std::string bytes(size_t{1} << 20, '\0');
  size_t size = bytes.size();
  if (sysctl(name.data(), name.size(), bytes.data(), &size, nullptr, 0) != 0 || size < sizeof(int))
    return {};
  // Their count and the program's path come first.
  Strings words = SplitList(std::string_view(bytes).substr(sizeof(int), size - sizeof(int)), '\0');
  if (!words.empty()) words.erase(words.begin());
  return words;
}

// macOS gives no way to another process's descriptors.
void TellProcess(pid_t /*pid*/, std::string_view /*text*/) {}

}  // namespace safehouse
