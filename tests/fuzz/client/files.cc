#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "sandbox/launch/secrets/secret_store.h"
#include "sandbox/resolve/command_lookup.h"
#include "sandbox/resolve/options/workdir_config.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

Locations ScratchLocations() {
  const std::string home = JoinPath(fuzz::ScratchFolder(), "users/h");
  return {.home = home, .state_directory = home};
}

// The same bytes are the project's `.safehouse` and the list of trusted projects.
FUZZ_CHECK(WorkdirConfig) {
  if (!fuzz::StaysNearby(bytes)) return;
  LaunchOptions options{.locations = ScratchLocations()};
  const std::string file = fuzz::WriteScratch("users/h/p/.safehouse", bytes);
  fuzz::WriteScratch("users/h/.config/safehouse/trusted-workdirs", bytes);
  options.request.set_workdir(std::string(ParentOf(file)));
  (void)ApplyWorkdirConfig({}, options);
  if (!ApplyWorkdirConfig({{{"trust-workdir-config", "1"}}, {}}, options)) return;
  for (const v1::PathOption& grant : options.request.paths()) {
    REQUIRE(grant.path() == NormalizePath(grant.path()) && !HasControlCharacter(grant.path()));
  }
}

FUZZ_CHECK(ScriptHeader) {
  if (!bytes.starts_with("#!") || !fuzz::StaysNearby(bytes)) return;
  const Strings found = InterpretersOf(fuzz::WriteScratch("script", bytes), fuzz::ScratchFolder());
  REQUIRE(found.empty() || (found[0].starts_with('/') && !Contains(found[0], '\n')));
}

FUZZ_CHECK(StoredSecret) {
  fuzz::WriteScratch("users/h/secrets/a", bytes);
  const auto secret = SecretStore(ScratchLocations()).Load("a");
  REQUIRE(!secret || secret->binding().name() == "a");
  // The value ends up in an HTTP header.
  const auto value = CleanSecretValue(bytes);
  REQUIRE(!value || (!value->empty() && !HasControlCharacter(*value)));
}

}  // namespace
}  // namespace safehouse
