#include "sandbox/linux/cgroup.h"

#include "lib/base/files.h"
#include "lib/base/paths.h"

namespace safehouse {
namespace {

constexpr std::string_view kCgroupRoot = "/sys/fs/cgroup";

std::string ReadSetting(std::string_view cgroup, std::string_view name) {
  return std::string(Trim(ReadFile(JoinPath(cgroup, name)).value_or("")));
}

Result<> WriteSetting(std::string_view cgroup, std::string_view name, uint64_t value) {
  const UniqueFd file = TRY(OpenFile(JoinPath(cgroup, name), O_WRONLY));
  return WriteAll(file.get(), Cat(value));
}

// Fails where the parent does not hand the controllers down.
Result<> LimitAndEnter(const std::string& cgroup, const v1::Limits& limits, uint64_t most_tasks) {
  if (const uint64_t bytes = limits.memory_bytes().value(); bytes != 0) {
    TRY(WriteSetting(cgroup, "memory.max", bytes));
    (void)WriteSetting(cgroup, "memory.swap.max", 0);  // absent on a machine without swap
  }
  if (most_tasks != 0) TRY(WriteSetting(cgroup, "pids.max", most_tasks));
  return WriteSetting(cgroup, "cgroup.procs", 0);
}

}  // namespace

std::string EnterLimitedCgroup(const v1::Limits& limits, std::string_view session) {
  // Root may write every cgroup, so none is known to be delegated to it.
  if (limits.memory_bytes().value() + limits.processes().value() == 0 || geteuid() == 0) return "";
  const std::string memberships = ReadFile("/proc/self/cgroup").value_or("");
  if (!memberships.starts_with("0::/")) return "";
  const std::string own = NormalizePath(Cat(kCgroupRoot, Trim(memberships).substr(3)));
  uint64_t most_tasks = limits.processes().value();
  // A cgroup that has processes can have no limited child, so the new one goes beside an ancestor.
  for (std::string_view left = own; IsStrictlyWithin(left, kCgroupRoot); left = ParentOf(left)) {
    for (const char* limit : {"memory.max", "memory.high", "cpu.max", "cpuset.cpus", "io.max"}) {
      const std::string value = ReadSetting(left, limit);
      if (!value.empty() && !value.starts_with("max")) return "";  // leaving it would lift that
    }
    // systemd gives every scope one of these, so it is taken along.
    if (const auto outer =
            static_cast<uint64_t>(ParseInteger(ReadSetting(left, "pids.max")).value_or(0));
        outer != 0) {
      most_tasks = most_tasks == 0 ? outer : std::min(most_tasks, outer);
    }
    std::string cgroup = Cat(ParentOf(left), "/safehouse-", session);
    if (mkdir(cgroup.c_str(), 0755) != 0) return "";
    if (LimitAndEnter(cgroup, limits, most_tasks)) return cgroup;
    rmdir(cgroup.c_str());
  }
  return "";
}

}  // namespace safehouse
