#pragma once

#include "sandbox/launch/launch.h"

// Creates on the host what a back end can grant only if it exists.
namespace safehouse {

enum class DirectoryCreation {
  kWantedByName,  // those of the agent and of the user's own rules
  kAllInUse,      // also the caches of tools that are installed
};

// Creates missing directories that the policy makes writable.
void CreateGrantedDirectories(const ResolvedPolicy& resolution, DirectoryCreation which);

// For a back end that can grant only files that exist.
void CreateInitialFiles(const ResolvedPolicy& resolution);

// For a back end with no private /tmp: makes the session's own temporary and info directories,
// grants them, closes other sessions', sets TMPDIR, and notes both in `setup`.
Result<> MakeSessionDirectories(Launch& launch, v1::WardenSetup& setup);

}  // namespace safehouse
