#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "safehouse/v1/policy.pb.h"

// The feature `ide`.
namespace safehouse {

class ResolutionDraft;

// An editor that has the project open, by the file PORT.lock in which it tells Claude Code so.
struct EditorLock {
  pid_t pid = 0;
  std::string port;
};

std::vector<EditorLock> EditorLocks(const v1::Policy& policy);

// Under an allowlist, opens the ports of those editors and of the one that we were started from.
void AllowEditors(ResolutionDraft& draft);

}  // namespace safehouse
