#include "lib/base/quoting.h"
#include "lib/compiler/team/manifest.h"
#include "lib/compiler/team_set.h"
#include "lib/policy/host_name.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

// Nothing that git would take for an option or a transport helper, and no way out of the clone.
FUZZ_CHECK(SetSource) {
  const auto source = SetSource::Parse(bytes);
  if (!source) return;
  const std::string& location = source->location;
  REQUIRE(!location.empty() && location[0] != '-' && !HasControlCharacter(location));
  REQUIRE(location.find("::") >= location.find_first_of("/["));
  REQUIRE(source->kind != SetSource::Kind::kHttps || location.starts_with("https://"));
  REQUIRE(!Contains(Split(source->folder, '/'), ".."));
}

// A team's rules go by one reader of remotes, and the allowlist by another. They name one host.
FUZZ_CHECK(Remote) {
  const std::string normal = NormalRemote(bytes);
  const auto server = ParseServerUrl(bytes);
  if (!server || !IsDomainName(server->host) || !Contains(normal, '/')) return;
  REQUIRE(normal.starts_with(server->host + "/"));
}

FUZZ_CHECK(ExportEndpoint) {
  if (!CheckExportTarget({std::string(bytes)})) return;
  REQUIRE(bytes.starts_with("https://") || ParseServerUrl(bytes)->host == kLocalhost);
}

}  // namespace
}  // namespace safehouse
