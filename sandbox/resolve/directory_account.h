#pragma once

#include <string>
#include <string_view>

// An account from LDAP, SSSD or the like is known only through sockets that no session may reach:
// they also look up hosts, and check passwords. So the launch asks once, and the session is shown
// the answer as lines of /etc/passwd and /etc/group.
namespace safehouse {

struct DirectoryAccount {
  std::string passwd;  // whole lines; both are empty for a local account
  std::string group;
};

// Runs getent only if /etc/passwd lacks the user, and their groups have changed since it last did.
void LookUpDirectoryAccount(std::string_view state_directory);

DirectoryAccount RecallDirectoryAccount(std::string_view state_directory);

// From getent's answers. Leaves out password hashes, and the groups' other members.
DirectoryAccount DescribeAccount(std::string_view user, std::string_view groups);

}  // namespace safehouse
