
#include <cstdlib>

#include "cli/doctor/trials.h"
#include "lib/base/container.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/proc_text.h"

namespace safehouse {
namespace {

bool IsPrivileged() {
  constexpr unsigned long long kSysAdmin = 1ULL << 21;
  const std::string bounds(ProcField(ReadFile("/proc/self/status").value_or(""), "CapBnd"));
  return (std::strtoull(bounds.c_str(), nullptr, 16) & kSysAdmin) != 0;
}

bool ShowsSomeHome(const ListedMount& mount, const std::string& home) {
  const std::string_view parent = ParentOf(mount.root);
  if (parent == "/home" || parent.ends_with("/Users")) return true;
  if (mount.root == "/root" || mount.root == "/home" || mount.root.ends_with("/Users")) return true;
  if (mount.point == "/" || mount.description.starts_with("tmpfs ")) return false;
  // A volume is the container's own.
  if (mount.point == home) return !mount.root.ends_with("/_data");
  return mount.root == "/" && FileType(JoinPath(mount.point, "home")) == S_IFDIR;
}

bool MountsSomeHome(const std::string& home) {
  const std::string table = ReadFile("/proc/self/mountinfo").value_or("");
  const std::vector<ListedMount> mounts = MountsIn(table);
  return std::any_of(mounts.begin(), mounts.end(),
                     [&](const ListedMount& mount) { return ShowsSomeHome(mount, home); });
}

}  // namespace

std::vector<Error> ContainerWarnings(const std::string& home) {
  std::vector<Error> warnings;
  if (!IsInContainer()) return warnings;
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
