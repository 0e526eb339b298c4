#pragma once

#include <string>

// Ubuntu 24.04 lets any program make a user namespace, but gives it powers there only if its
// AppArmor profile says so.
namespace safehouse {

// False where nothing confines us, or our profile is one that allows everything.
bool AppArmorMayWithholdNamespaces();

// A shell command that gives this installation such a profile, now and after a reboot.
std::string CommandToAddAppArmorProfile();

}  // namespace safehouse
