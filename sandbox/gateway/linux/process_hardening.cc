#include "sandbox/gateway/process_hardening.h"

#include <sys/prctl.h>

namespace safehouse::gateway {

void RefuseDebuggers() { prctl(PR_SET_DUMPABLE, 0); }

}  // namespace safehouse::gateway
