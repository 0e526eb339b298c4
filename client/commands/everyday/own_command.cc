#include "client/commands/everyday/own_command.h"

#include "common/files.h"
#include "common/process.h"
#include "core/locations.h"

namespace safehouse {

Result<std::string> LastingOwnPath() {
  std::string own = TRY(FindOwnProgram("safehouse"));
  const auto on_path = FindProgram("safehouse", GetVariable("PATH"));
  if (on_path && RealPath(*on_path).value_or("") == own) return *on_path;
  return own;
}

}  // namespace safehouse
