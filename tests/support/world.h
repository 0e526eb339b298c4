#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "lib/base/process.h"
#include "tests/support/expect.h"
#include "tests/support/machine.h"
#include "tests/support/outcome.h"
#include "tests/support/scratch.h"
#include "tests/support/wait.h"

namespace safehouse::test {

using Json = nlohmann::json;

// One user's world: a scratch HOME with a project in it, an installed Safehouse on PATH, and a
// daemon of its own that ends with the test.
class World {
 public:
  // `folder` is the directory that holds HOME and the install, for tests of odd names.
  explicit World(Setting setting = Setting::kUserWithFuse, std::string_view folder = "w");
  ~World();

  Account account;
  std::string root;     // the user owns it; no session is granted it
  std::string home;     // root/home
  std::string project;  // home/project, where commands start
  std::string prefix;   // root/prefix, with bin/ and libexec/
  std::string state;    // the default state directory under `home`
  Environment environment;

  // In these, a path is absolute, starts with "~/", or is relative to the project.
  std::string Path(std::string_view path) const;
  void Write(std::string_view path, std::string_view content, mode_t mode = 0644) const;
  std::string Read(std::string_view path) const;  // "<missing>" if it cannot be read
  bool Exists(std::string_view path) const;

  // How to start `arguments` as the user, for a test that keeps the process running.
  ProcessSpec Spec(Strings arguments) const;

  // Runs a bash script as the user, unconfined.
  [[nodiscard]] ProcessOutput Host(const std::string& script, const std::string& input = {}) const;
  // As Host, and a failure ends the test. Returns standard output.
  std::string Setup(const std::string& script) const;

  [[nodiscard]] ProcessOutput Safehouse(Strings arguments, const std::string& input = {}) const;
  // Runs a bash script under `safehouse run OPTIONS`.
  [[nodiscard]] ProcessOutput Confined(const std::string& script, Strings options = {}) const;

  // The objects that `safehouse ARGUMENTS --json` prints.
  [[nodiscard]] std::vector<Json> Query(Strings arguments) const;

 private:
  ScratchDirectory scratch_;
};

// For a command that hides its errno: it ran and failed, and the latest session has a denial of
// `operation` for exactly `target`.
[[nodiscard]] ::testing::AssertionResult RefusedOnRecord(const World& world,
                                                         const ProcessOutput& output,
                                                         std::string_view operation,
                                                         std::string_view target);

// A test with one World, in whichever unprivileged setting this machine offers.
class WorldTest : public ::testing::Test {
 protected:
  World world;
};

// A test that runs once in each Setting. Derive a fixture and name it in IN_EVERY_SETTING.
class EverySettingTest : public ::testing::TestWithParam<Setting> {
 protected:
  void SetUp() override {
    if (const std::string why = WhyUnavailable(GetParam()); !why.empty()) GTEST_SKIP() << why;
  }
  bool has_fuse() const { return GetParam() != Setting::kUserWithoutFuse; }

  World world{GetParam()};
};

#define IN_EVERY_SETTING(fixture)                                                           \
  INSTANTIATE_TEST_SUITE_P(                                                                 \
      As, fixture,                                                                          \
      ::testing::Values(Setting::kUserWithFuse, Setting::kUserWithoutFuse, Setting::kRoot), \
      ::testing::PrintToStringParamName())

}  // namespace safehouse::test
