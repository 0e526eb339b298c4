#pragma once

#include "sandbox/launch/launch.h"

// What a session gets for talking to its warden. Each program is a link to safehouse-cli, which
// goes by the name that it was called by. None has any power of its own.
namespace safehouse {

// True if we were started from one.
bool HasDesktop();

// True if the session gets stand-ins for the desktop's programs.
bool HasDesktopBridges(const v1::Policy& policy);

// Makes the warden's socket and those programs in the open info `directory`, which the session
// knows as `path`. If the command is an agent that we know, arranges for it to be told about
// Safehouse.
Result<> ProvideInsideTools(Launch& launch, int directory, const std::string& path);

// With `ask.notify`, starts `safehouse requests --notify` unless it runs. Call it while unconfined.
void StartNotifier(const ResolvedPolicy& resolution);

// Only a session that may stop other processes, and that shares their network.
bool MayListPortOwners(const v1::Policy& policy);

}  // namespace safehouse
