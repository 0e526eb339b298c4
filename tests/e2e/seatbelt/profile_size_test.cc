#include "tests/support/world.h"
#include "tests/unit/sandbox/seatbelt/oracle/oracle.h"

namespace safehouse::test {
namespace {

using SeatbeltProfileSize = WorldTest;

// Apple's compiler is reported to take seconds over thousands of them, at every launch.
TEST_F(SeatbeltProfileSize, AtMost700PathFiltersByDefaultAndWithAnyAgent) {
  world.Setup("git init -q && echo KEY=secret >.env");
  Strings options{""};
  for (const DirectoryEntry& module : Must(ListDirectory(SourcePath("policies/agents")))) {
    options.push_back(Cat("--enable ", module.name.substr(0, module.name.rfind(".toml"))));
  }
  ASSERT_GT(options.size(), 10U);
  for (const std::string& option : options) {
    const SeatbeltOracle profile(world.Setup("safehouse profile --target darwin " + option));
    EXPECT_LE(profile.CountPathFilters(), 700U) << option;
    EXPECT_TRUE(profile.AllowsPath("file-write-data", world.Path("~/.cache/pip/a")));
  }
}

}  // namespace
}  // namespace safehouse::test
