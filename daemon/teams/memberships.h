#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/compiler/team/minisign.h"

// Which teams bind this user. Each is a small file, root's or the user's own, and not a row: a
// database that is lost or set aside must not take a team's ceiling with it.
namespace safehouse {

struct Membership {
  std::string team;
  std::string source;
  PublicKey key;
  int64_t min_version = 0;
  std::string enrolment;  // the root-owned file; empty if the user joined
  std::string ca_file{};  // for its source, and for its collector unless the set names another
};

// The machine's, then the user's others. Fails if any cannot be read or trusted.
Result<std::vector<Membership>> ListMemberships(std::string_view state_directory);

Result<> SaveMembership(std::string_view state_directory, const Membership& membership);

// Works on a damaged file too. Fails for a team that the machine is enrolled in.
Result<> CheckMayLeave(std::string_view state_directory, std::string_view team);
Result<> RemoveMembership(std::string_view state_directory, std::string_view team);

}  // namespace safehouse
