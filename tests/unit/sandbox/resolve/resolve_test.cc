#include <cstdlib>
#include <filesystem>

#include "sandbox/resolve/launch_history.h"
#include "sandbox/resolve/resolved_policy.h"
#include "sandbox/resolve/search_progress.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace safehouse::test {
namespace {

TEST(ResolvedPolicy, OnlyResolutionCanNameItsDraft) {
  for (const char* top : {"sandbox", "client", "cli"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(SourcePath(top))) {
      const std::string file = entry.path();
      if (!entry.is_regular_file() || file.ends_with(".md") ||
          ParentOf(file) == SourcePath("sandbox/resolve")) {
        continue;
      }
      EXPECT_EQ(Must(ReadFile(file)).find("ResolutionDraft"), std::string::npos) << file;
    }
  }
}

TEST(LaunchHistory, KeepsListsOfAnyLength) {
  const ScratchDirectory state;
  Strings paths;
  for (int i = 0; i < 20'000; ++i) paths.push_back(Cat("/p/", std::string(100, 'x'), i, "/.env"));
  Must(RememberSecrets(state.path(), "/p", paths));
  Must(RememberSearch(state.path(), "one", paths));
  EXPECT_TRUE(RecallSecrets(state.path(), "/p") == paths);
  EXPECT_TRUE(RecallSearch(state.path(), "one") == paths);
}

TEST(LaunchHistory, TellsASearchThatFoundNothingFromNoSearch) {
  const ScratchDirectory state;
  Must(RememberSearch(state.path(), "one", {}));
  EXPECT_EQ(RecallSearch(state.path(), "one"), Strings());
  EXPECT_EQ(RecallSearch(state.path(), "two"), std::nullopt);
}

TEST(LaunchHistory, ReadsTheReleasedListOfSecrets) {
  const ScratchDirectory state;
  PutFile(state / Cat("projects-v1/secrets-", StableDigest("/p")),
          Cat("/p/a/.env", '\0', "/p/.env"));
  EXPECT_THAT(RecallSecrets(state.path(), "/p"), ElementsAre("/p/a/.env", "/p/.env"));
}

TEST(SearchProgress, ShowsOnATerminalOnlyOnceItIsSlowAndIsErased) {
  const UniqueFd terminal(posix_openpt(O_RDWR | O_NOCTTY));
  ASSERT_TRUE(terminal && grantpt(terminal.get()) == 0 && unlockpt(terminal.get()) == 0);
  const UniqueFd output = Must(OpenFile(ptsname(terminal.get()), O_RDWR | O_NOCTTY));
  SearchProgress("nothing", output.get(), std::chrono::hours(1)).CountFolder();
  SearchProgress("secrets", output.get(), std::chrono::hours(0)).CountFolder();
  Must(WriteAll(output.get(), "."));
  std::string shown;
  for (char letter = 0; letter != '.' && read(terminal.get(), &letter, 1) == 1;) shown += letter;
  const std::string line = "safehouse: looking for secrets in folder 1";
  EXPECT_EQ(shown, Cat('\r', line, '\r', std::string(line.size(), ' '), "\r."));
}

}  // namespace
}  // namespace safehouse::test
