#include "cli/common/own_command.h"

#include "lib/base/files.h"
#include "lib/base/process.h"
#include "lib/ipc/locations.h"

namespace safehouse {

Result<std::string> LastingOwnPath() {
  std::string own = TRY(FindOwnProgram("safehouse"));
  const auto on_path = FindProgram("safehouse", GetVariable("PATH"));
  if (on_path && RealPath(*on_path).value_or("") == own) return *on_path;
  return own;
}

}  // namespace safehouse
