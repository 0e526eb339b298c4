#pragma once

namespace safehouse::gateway {

// Keeps the user's other processes from attaching to this one, which holds secrets.
void RefuseDebuggers();

}  // namespace safehouse::gateway
