#include "tests/support/machine.h"

#include <grp.h>
#include <unistd.h>

namespace safehouse::test {

std::ostream& operator<<(std::ostream& out, Setting setting) {
  if (setting == Setting::kRoot) return out << "Root";
  return out << (setting == Setting::kUserWithFuse ? "User" : "UserWithoutFuse");
}

bool BecomeAccount(const Account& account) {
  if (getuid() == account.uid) return true;
  return setgroups(0, nullptr) == 0 && setgid(account.gid) == 0 && setuid(account.uid) == 0;
}

}  // namespace safehouse::test
