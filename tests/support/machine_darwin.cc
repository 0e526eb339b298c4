#include <unistd.h>

#include "lib/base/process.h"
#include "tests/support/machine.h"

namespace safehouse::test {

std::string WhyUnavailable(Setting setting) {
  return setting == Setting::kUserWithFuse ? "" : "this setting exists on Linux only";
}

bool IsolateMachine() { return false; }

Account PrepareMachine(Setting /*setting*/, const std::string& /*scratch*/,
                       const std::string& /*home*/) {
  return {getuid(), getgid(), GetVariable("USER")};
}

}  // namespace safehouse::test
