#include "sandbox/gateway/process_hardening.h"

#include <sys/types.h>

// From <sys/ptrace.h>, which not every toolchain for macOS has.
extern "C" int ptrace(int request, pid_t pid, char* address, int data);

namespace safehouse::gateway {

void RefuseDebuggers() {
  constexpr int kDenyAttach = 31;
  ptrace(kDenyAttach, 0, nullptr, 0);
}

}  // namespace safehouse::gateway
