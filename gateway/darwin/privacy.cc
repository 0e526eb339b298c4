#include "gateway/privacy.h"

#include <sys/types.h>
// <sys/ptrace.h> needs the types above.
#include <sys/ptrace.h>

namespace safehouse::gateway {

void RefuseDebuggers() { ptrace(PT_DENY_ATTACH, 0, nullptr, 0); }

}  // namespace safehouse::gateway
