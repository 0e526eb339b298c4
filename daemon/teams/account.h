#pragma once

#include <string>

namespace safehouse {

// Whom the daemon runs as, by the account database, which no variable changes.
struct UserAccount {
  std::string name;  // both are empty if it has no entry
  std::string home;  // with links resolved
};

const UserAccount& OwnAccount();

}  // namespace safehouse
