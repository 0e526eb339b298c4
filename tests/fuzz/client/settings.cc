#include "lib/base/paths.h"
#include "lib/policy/host_rules.h"
#include "sandbox/launch/network/registries.h"
#include "sandbox/resolve/ssh_config.h"
#include "tests/fuzz/fuzz.h"

// Other programs' settings, which decide what hosts an allowlist gains.
namespace safehouse {
namespace {

FUZZ_CHECK(SshConfig) {
  if (!fuzz::StaysNearby(bytes)) return;
  static const std::string config = fuzz::WriteScratch("users/h/.ssh/config", "");
  const std::string home(ParentOf(ParentOf(config)));
  // The first value wins. The file may include itself, and is then read only twice.
  int reads = 0;
  const auto read = [&](const std::string& path) {
    return path == config && ++reads <= 2 ? Cat("Port 2\n", bytes) : "";
  };
  const SshDestination found = FindSshDestination("a.test", home, read);
  REQUIRE(found.port == "2" && !Contains(found.host, '\n'));
}

// Files that include each other come to an end.
FUZZ_CHECK(GitIncludes) {
  v1::Policy policy;
  policy.set_home("/h");
  policy.set_workdir("/h/p");
  int reads = 0;
  ReadGitSettings({"/h/.gitconfig"}, policy, [&](const std::string& path) {
    REQUIRE(path == NormalizePath(path) && ++reads < 100);
    return std::string(bytes.substr(0, 200));
  });
}

// An answer opens single servers, never a pattern.
FUZZ_CHECK(RegistryAnswer) {
  for (const std::string& server : ServersIn(bytes, "")) {
    const v1::HostRule rule = ParseHostRule(server).value();
    REQUIRE(!Contains(rule.host(), '*') && rule.port() != 0);
  }
}

}  // namespace
}  // namespace safehouse
