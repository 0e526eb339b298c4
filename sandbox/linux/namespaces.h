#pragma once

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"

namespace safehouse {

// Enters a new user namespace under our own ids, and those that the CLONE_NEW flags name. False,
// with errno set and nothing changed, if the kernel offers none.
Result<bool> EnterUserNamespace(int other_kinds);

// Enters new user, mount and IPC namespaces under our own ids, and with `private_network` a
// network that has only loopback. False, with nothing changed, if the kernel offers none.
Result<bool> EnterNamespaces(bool private_network);

struct FuseMount {
  UniqueFd device;
  UniqueFd mount;  // attached nowhere yet
};

Result<FuseMount> MountFuse();

}  // namespace safehouse
