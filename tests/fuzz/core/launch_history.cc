#include "sandbox/resolve/launch_history.h"

#include "lib/base/paths.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

std::string WriteMemory(std::string_view kind, std::string_view subject, std::string_view bytes) {
  return fuzz::WriteScratch(Cat("projects-v1/", kind, "-", StableDigest(subject)), bytes);
}

FUZZ_CHECK(LaunchHistory) {
  const std::string& state = fuzz::ScratchFolder();
  WriteMemory("secrets", "/p", bytes);
  for (const std::string& path : RecallSecrets(state, "/p")) REQUIRE(path.starts_with("/p/"));
  WriteMemory("repositories", "all", bytes);
  for (const std::string& root : RecallRepositories(state)) REQUIRE(root == NormalizePath(root));
  WriteMemory("writable", state, bytes);
  const bool written = SessionMayHaveWritten(state, state);
  REQUIRE(!written || bytes.size() >= 2 * sizeof(int64_t));
}

}  // namespace
}  // namespace safehouse
