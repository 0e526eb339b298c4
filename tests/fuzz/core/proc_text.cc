#include "lib/base/proc_text.h"

#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

FUZZ_CHECK(ProcText) {
  (void)ProcField(bytes, "Pid");
  (void)RunnableTasksIn(bytes);
  for (const LockedRange& range : DescriptionLocksIn(bytes)) {
    REQUIRE(range.start >= 0 && range.length >= 0 && range.length - 1 <= INT64_MAX - range.start);
  }
  REQUIRE(MountsIn(Cat(bytes, "\n1 1 0:1 / /a\\040b rw - ext4 x rw")).back().point == "/a b");
  // The kernel escapes a newline in a process's name, and nothing else in it can forge a field.
  const std::string status = Cat("Name:\t", bytes.substr(0, bytes.find('\n')), "\nPPid:\t7\n");
  REQUIRE(ProcField(status, "PPid") == "7");
}

}  // namespace
}  // namespace safehouse
