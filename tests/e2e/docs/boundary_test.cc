#include <filesystem>
#include <regex>

#include "lib/base/files.h"
#include "tests/e2e/docs/manual.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace safehouse::test {
namespace {

TEST(BoundaryReadme, NamesOnlyFilesAndTestsThatExist) {
  std::string tests;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(SourcePath("tests"))) {
    if (entry.path().string().ends_with("_test.cc")) tests += Must(ReadFile(entry.path()));
  }
  std::erase_if(tests, [](char c) { return c == ' ' || c == '\n'; });
  int named_tests = 0;
  const std::regex test_name(R"(([A-Z]\w+)\.([A-Z]\w+))");
  for (const std::string& span : ReadPage("sandbox/README.md").spans) {
    if (span.ends_with(".cc")) {
      EXPECT_EQ(FileType(SourcePath("sandbox/" + span)), S_IFREG) << span;
    } else if (std::smatch name; std::regex_match(span, name, test_name)) {
      EXPECT_NE(tests.find(Cat("(", name.str(1), ",", name.str(2), ")")), std::string::npos)
          << span;
      ++named_tests;
    }
  }
  EXPECT_GT(named_tests, 20);
}

}  // namespace
}  // namespace safehouse::test
