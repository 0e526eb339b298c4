#include "lib/audit/exported_log.h"
#include "lib/compiler/compiler.h"
#include "lib/policy/secret_binding.h"
#include "lib/policy/team_locks.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

FUZZ_CHECK(ExportedLog) {
  ExportedLogCheck check({});
  for (const std::string_view line : Split(bytes, '\n')) {
    if (!check.Add(line)) return;
  }
  const v1::VerifyResponse report = check.Finish();
  REQUIRE(!report.problem().empty() || (report.records() > 0 && report.head().hash().size() == 64));
}

FUZZ_CHECK(RequestRule) {
  const auto binding = MakeBinding("github", [&](std::string_view option) {
    return option == "deny" ? Strings{Cat(bytes)} : Strings();
  });
  REQUIRE(!binding || (binding->deny(0).path().starts_with('/') &&
                       binding->deny(0).path().find("/..") == std::string::npos));
}

// Whatever its trial and its exceptions say, a set changes no lock of another team's.
FUZZ_CHECK(TrialsAndExceptions) {
  const auto set = ReadTeamSet({{"team.toml", Cat(bytes)}});
  if (!set || set->name == "other") return;
  static const auto other = std::make_shared<const TeamSet>(
      ReadTeamSet({{"team.toml", "name = 'other'\nversion = 1\nlocked.files.deny = ['~/vault']"}})
          .value());
  v1::CompileRequest request;
  request.set_platform(v1::PLATFORM_LINUX);
  request.set_home("/home/user");
  const auto compiled = CompilePolicy(
      request, {.teams = {std::make_shared<const TeamSet>(*set), other}, .user = "alice"});
  if (!compiled) return;
  REQUIRE(std::ranges::any_of(compiled->policy().files(), [](const v1::FileRule& rule) {
    return IsTeamLock(rule) && rule.origin().team() == "other v1" && rule.except().empty() &&
           (rule.access() & v1::ACCESS_READ) != 0;
  }));
}

}  // namespace

}  // namespace safehouse
