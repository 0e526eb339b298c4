#pragma once

#include "tests/support/world.h"

namespace safehouse::test {

// A World that can borrow this machine's tools, and asks what its sessions were refused.
class Workbench : public EverySettingTest {
 protected:
  ~Workbench() override;

  // Shows `directory` at `place` in the world, read-only, since the test account may be unable to
  // reach it where it is.
  void Borrow(const std::string& directory, std::string_view place);
  void AddToPath(std::string_view place);

  // "operation target" for each line of plain `safehouse denials`.
  Strings Denials() const;

 private:
  Strings mounts_;
};

// With FUSE and without. Real tools refuse root, or behave otherwise under it.
#define AS_EACH_USER(fixture)                                                                  \
  INSTANTIATE_TEST_SUITE_P(As, fixture,                                                        \
                           testing::Values(Setting::kUserWithFuse, Setting::kUserWithoutFuse), \
                           testing::PrintToStringParamName())

// Runs as the tests' own account and returns the trimmed output; empty if it fails.
std::string AskMachine(const Strings& command);

}  // namespace safehouse::test
