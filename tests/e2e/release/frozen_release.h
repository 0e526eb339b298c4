#pragma once

#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "tests/support/world.h"

namespace safehouse::test {

inline std::string ReleaseTestsPath(const std::string& relative) {
  return SourcePath(RELEASE_TESTS_FOLDER "/" + relative);
}

inline Strings LinesOf(const std::string& text) {
  std::istringstream stream(text);
  Strings lines;
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

inline std::set<std::string> FrozenReleases() {
  std::set<std::string> releases;
  for (const auto& entry : std::filesystem::directory_iterator(ReleaseTestsPath("frozen"))) {
    if (entry.is_directory()) releases.insert(entry.path().filename().string());
  }
  return releases;
}

// A test that runs once for each folder of frozen/. The world's root holds a copy of scripts/.
class FrozenReleaseTest : public ::testing::TestWithParam<std::string> {
 protected:
  FrozenReleaseTest() {
    std::filesystem::copy(ReleaseTestsPath("scripts"), world.root + "/scripts");
  }

  static std::string Frozen(const std::string& name) {
    const std::ifstream file(ReleaseTestsPath("frozen/" + GetParam() + "/" + name));
    std::ostringstream content;
    if (!(content << file.rdbuf())) throw std::runtime_error(name + " is missing or empty");
    return content.str();
  }

  // A later version may add to a frozen list, and may take nothing from it.
  static void ExpectEveryLineOf(const std::string& list, const ProcessOutput& today) {
    ASSERT_TRUE(Succeeded(today));
    const Strings lines = LinesOf(today.out);
    const std::set<std::string> present(lines.begin(), lines.end());
    std::string gone;
    for (const std::string& line : LinesOf(Frozen(list))) {
      if (!present.contains(line)) gone += line + "\n";
    }
    EXPECT_TRUE(gone.empty()) << "These lines of " << list << " no longer hold:\n"
                              << gone << "\nstderr: " << today.err;
  }

  World world;
};

#define FOR_EVERY_RELEASE(fixture)                                             \
  INSTANTIATE_TEST_SUITE_P(Of, fixture, ::testing::ValuesIn(FrozenReleases()), \
                           [](const auto& release) { return release.param; })

}  // namespace safehouse::test
