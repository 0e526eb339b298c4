#pragma once

#include "sandbox/launch/launch.h"

namespace safehouse {

// Has the session's git call stand-ins for ssh, gpg and ssh-keygen, which ask for a broker.
// `directory` is the info directory, which the session knows as `path`.
Result<> ProvideGitStandIns(Launch& launch, int directory, const std::string& path);

}  // namespace safehouse
