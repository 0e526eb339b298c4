#include "cli/changes/helper/store.h"
#include "sandbox/darwin/system_sandbox.h"

namespace safehouse::copy {

std::vector<pid_t> FindSurvivors(const Copy& copy) {
  const auto& sessions = copy.info.sessions();
  return sessions.empty() ? std::vector<pid_t>() : ProcessesOfSession(*sessions.rbegin());
}

}  // namespace safehouse::copy
