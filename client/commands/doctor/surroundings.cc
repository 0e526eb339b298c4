#include "client/commands/doctor/surroundings.h"

#include <cstdlib>

#include "common/files.h"
#include "common/paths.h"
#include "common/process.h"

namespace safehouse {
namespace {

bool IsPrivileged() {
  constexpr std::string_view kField = "CapBnd:\t";
  constexpr unsigned long long kSysAdmin = 1ULL << 21;
  const std::string status = ReadFile("/proc/self/status").value_or("");
  const size_t at = status.find(kField);
  return at != std::string::npos &&
         (std::strtoull(&status[at + kField.size()], nullptr, 16) & kSysAdmin) != 0;
}

// The fourth field of a mount is the directory that it shows, as its own file system names it.
bool MountsSomeHome(const std::string& home) {
  const std::string table = ReadFile("/proc/self/mountinfo").value_or("");
  const std::vector<std::string_view> lines = SplitLines(table);
  return std::any_of(lines.begin(), lines.end(), [&](std::string_view line) {
    const std::vector<std::string_view> fields = Split(line, ' ');
    if (fields.size() < 5) return false;
    const std::string_view parent = ParentOf(fields[3]);
    return parent == "/home" || parent.ends_with("/Users") || fields[3] == "/root" ||
           (fields[4] == home && line.find(" - tmpfs ") == std::string_view::npos);
  });
}

}  // namespace

std::vector<Error> ContainerWarnings(const std::string& home) {
  std::vector<Error> warnings;
  if (FileType("/.dockerenv") == 0 && FileType("/run/.containerenv") == 0 &&
      GetVariable("container").empty()) {
    return warnings;
  }
  if (FileType("/run/docker.sock") == S_IFSOCK || FileType("/var/run/docker.sock") == S_IFSOCK) {
    warnings.push_back({"this container has the Docker socket, which is root on its host",
                        "start the container without it"});
  }
  if (IsPrivileged()) {
    warnings.push_back({"this container is privileged, so it is no boundary of its own",
                        "start it without --privileged and without CAP_SYS_ADMIN"});
  }
  if (MountsSomeHome(home)) {
    warnings.push_back(
        {"a whole home directory is mounted into this container", "mount only the project"});
  }
  return warnings;
}

}  // namespace safehouse
