#include "sandbox/darwin/guarantees.h"

#include <grp.h>
#include <pwd.h>

#include "lib/policy/guarantees.h"
#include "sandbox/darwin/system_sandbox.h"

namespace safehouse {
namespace {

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

Guarantees SeatbeltGuarantees() {
  Guarantees all = AllGuarantees();
  Withdraw(all, Guarantee::kByNameRules,
           {"Seatbelt cannot judge what is written to git's config",
            "none on macOS: unsafe changes there are reported"});
  Withdraw(all, Guarantee::kLiveGrants,
           {"a Seatbelt profile cannot change once it is applied",
            "use `safehouse allow --save`, and start a new session"});
  Withdraw(all, Guarantee::kDenialLog,
           {"macOS drops some of its denial reports",
            "none on macOS: ask `safehouse why` about a path"});
  Withdraw(all, Guarantee::kNestedSockets,
           {"Seatbelt cannot tell who made a socket in the project",
            "name such a socket under [network] deny_sockets"});
  return all;
}

Result<Guarantees> ProbeGuarantees() {
  const pid_t child = fork();
  if (child < 0) return FailWithErrno("cannot probe this machine");
  if (child == 0) _exit(SeatbeltClosesAFile() ? 0 : 1);
  if (WaitForExit(child) != 0) {
    return Fail("macOS will not apply a sandbox here",
                "sandboxes do not nest: run this outside any other");
  }
  Guarantees all = SeatbeltGuarantees();
  if (!IsAdminUser()) {
    Withdraw(all, Guarantee::kDenialLog,
             {"macOS shows its denial reports only to an admin user, so none is recorded",
              "use an admin account, or ask `safehouse why` about a path"});
  }
  return all;
}

}  // namespace safehouse
