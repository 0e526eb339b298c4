#pragma once

#include "sandbox/warden/control/control.h"

namespace safehouse {

// Serves one connection from a program of the session. Such a program can look and ask, and nothing
// here lets it answer.
void AnswerInside(int peer, const Controlled& controlled);

}  // namespace safehouse
