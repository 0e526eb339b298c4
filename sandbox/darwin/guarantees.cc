#include "sandbox/darwin/guarantees.h"

#include <grp.h>
#include <pwd.h>

#include "lib/policy/guarantees.h"
#include "sandbox/darwin/system_sandbox.h"

namespace safehouse {
namespace {

constexpr std::string_view kDenialLog = "denial-log";

// Asks the directory service, which is too slow for a launch.
bool IsAdminUser() {
  const group* admin = getgrnam("admin");
  const passwd* user = getpwuid(getuid());
  if (admin == nullptr || user == nullptr) return false;
  const auto wanted = static_cast<int>(admin->gr_gid);
  std::vector<int> groups(1024);
  auto count = static_cast<int>(groups.size());
  getgrouplist(user->pw_name, static_cast<int>(user->pw_gid), groups.data(), &count);
  groups.resize(std::min(groups.size(), static_cast<size_t>(count)));
  return Contains(groups, wanted);
}

bool SeatbeltClosesAFile() {
  const std::string path = "/dev/zero";
  return OpenFile(path, O_RDONLY) &&
         ApplySeatbeltProfile(
             Cat("(version 1)(allow default)(deny file-read* (literal \"", path, "\"))")) &&
         !OpenFile(path, O_RDONLY);
}

}  // namespace

std::vector<GuaranteeStatus> SeatbeltGuarantees() {
  const std::vector<GuaranteeStatus> gaps{
      {"by-name-rules", false, "Seatbelt cannot judge what is written to git's config",
       "none on macOS: unsafe changes there are reported"},
      {"live-grants", false, "a Seatbelt profile cannot change once it is applied",
       "use `safehouse allow --save`, and start a new session"},
      {std::string(kDenialLog), false, "macOS drops some of its denial reports",
       "none on macOS: ask `safehouse why` about a path"},
      {"nested-sockets", false, "Seatbelt cannot tell who made a socket in the project",
       "name such a socket under [network] deny_sockets"}};
  std::vector<GuaranteeStatus> all;
  for (const GuaranteeInfo& guarantee : kGuarantees) {
    const auto gap = std::find_if(gaps.begin(), gaps.end(), [&](const GuaranteeStatus& status) {
      return status.name == guarantee.name;
    });
    all.push_back(gap == gaps.end() ? GuaranteeStatus{std::string(guarantee.name), true} : *gap);
  }
  return all;
}

Result<std::vector<GuaranteeStatus>> ProbeGuarantees() {
  const pid_t child = fork();
  if (child < 0) return FailWithErrno("cannot probe this machine");
  if (child == 0) _exit(SeatbeltClosesAFile() ? 0 : 1);
  if (WaitForExit(child) != 0) {
    return Fail("macOS will not apply a sandbox here",
                "sandboxes do not nest: run this outside any other");
  }
  std::vector<GuaranteeStatus> all = SeatbeltGuarantees();
  for (GuaranteeStatus& status : all) {
    if (status.name != kDenialLog || IsAdminUser()) continue;
    status.gap = "macOS shows its denial reports only to an admin user, so none is recorded";
    status.fix = "use an admin account, or ask `safehouse why` about a path";
  }
  return all;
}

}  // namespace safehouse
