#include "daemon/teams/account.h"

#include <pwd.h>
#include <unistd.h>

#include <vector>

#include "lib/base/files.h"

namespace safehouse {

const UserAccount& OwnAccount() {
  static const UserAccount& account = *new UserAccount([] {
    std::vector<char> buffer(size_t{1} << 16);
    passwd entry{};
    passwd* found = nullptr;
    getpwuid_r(getuid(), &entry, buffer.data(), buffer.size(), &found);
    return found == nullptr ? UserAccount()
                            : UserAccount{found->pw_name, RealPath(found->pw_dir).value_or("")};
  }());
  return account;
}

}  // namespace safehouse
