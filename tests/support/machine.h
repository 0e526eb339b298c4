#pragma once

#include <sys/types.h>

#include <ostream>
#include <string>

// Turns the test's own process into a small machine: private mounts, a network with only
// loopback, and an unprivileged account. Nothing of it outlives the test.
namespace safehouse::test {

enum class Setting {
  kUserWithFuse,
  kUserWithoutFuse,  // /dev/fuse is root's alone
  kRoot,
};

std::ostream& operator<<(std::ostream& out, Setting setting);

struct Account {
  uid_t uid = 0;
  gid_t gid = 0;
  std::string name;
};

// Why `setting` cannot be had here, or empty. Only root can have them all.
std::string WhyUnavailable(Setting setting);

// True if this process has, or now gets, namespaces of its own. Needs root, on Linux.
bool IsolateMachine();

// Sets /dev/fuse up for `setting` and returns whom to run as. `scratch` holds what that takes.
Account PrepareMachine(Setting setting, const std::string& scratch, const std::string& home);

// For ProcessSpec::before_exec.
bool BecomeAccount(const Account& account);

}  // namespace safehouse::test
