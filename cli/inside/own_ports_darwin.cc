#include "cli/inside/stand_ins.h"
#include "lib/base/process.h"

namespace safehouse {

// Seatbelt lets it look at the processes of this session alone.
bool IsOwnPort(uint16_t port) {
  const auto found =
      CaptureProcess({{"/usr/sbin/lsof", "-t", Cat("-iTCP:", port), "-sTCP:LISTEN"}});
  return found && !found->out.empty();
}

}  // namespace safehouse
