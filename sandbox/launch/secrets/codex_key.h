#pragma once

#include "lib/base/strings.h"
#include "safehouse/v1/policy.pb.h"

namespace safehouse {

// The interactive Codex takes a key from a variable only for a provider that is defined to. If a
// secret of `policy` holds OpenAI's key, this adds such a provider to the arguments of the codex
// module. It leaves alone a provider that the user's settings or `command` choose.
void OfferKeyToCodex(const Strings& command, v1::Policy& policy);

}  // namespace safehouse
