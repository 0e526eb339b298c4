#include "daemon/audit/retention.h"
#include "lib/compiler/compiler.h"
#include "lib/compiler/reader.h"
#include "lib/policy/evaluator.h"
#include "lib/policy/host_rules.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

v1::CompileRequest ImaginaryLaunch() {
  v1::CompileRequest request;
  request.set_platform(v1::PLATFORM_LINUX);
  request.set_home("/h");
  request.set_workdir("/h/p");
  request.set_network_mode(v1::NETWORK_MODE_ALLOWLIST);
  (*request.mutable_variables())["UID"] = "1000";
  return request;
}

// A project's file that nobody has approved opens nothing that it names.
void CheckOnlyNarrows(std::string_view text) {
  static const v1::Policy plain = CompilePolicy(ImaginaryLaunch()).value().policy();
  static const Evaluator before(plain);
  v1::CompileRequest request = ImaginaryLaunch();
  request.mutable_project_policy()->set_path("/h/p/.safehouse.toml");
  request.mutable_project_policy()->set_content(std::string(text));
  const auto compiled = CompilePolicy(request);
  if (!compiled) return;
  const v1::Policy& policy = compiled->policy();
  const Evaluator after(policy);
  for (const v1::FileRule& rule : policy.files()) {
    if (rule.origin().source() != request.project_policy().path()) continue;
    for (const auto access : {v1::ACCESS_READ, v1::ACCESS_WRITE, v1::ACCESS_CONNECT}) {
      REQUIRE(!after.Decide(access, rule.path()).allowed ||
              before.Decide(access, rule.path()).allowed);
    }
  }
  for (const v1::HostRule& rule : policy.network().hosts()) {
    const Endpoint endpoint{rule.host(), static_cast<uint16_t>(rule.port())};
    REQUIRE(!DecideHost(policy.network(), endpoint).allowed ||
            DecideHost(plain.network(), endpoint).allowed);
  }
  REQUIRE(policy.modules_size() <= plain.modules_size());
  REQUIRE(policy.environment().pass_size() <= plain.environment().pass_size());
  REQUIRE(policy.environment().set_size() <= plain.environment().set_size());
}

FUZZ_CHECK(PolicyFile) {
  const auto file = ReadPolicy("a.toml", bytes);
  REQUIRE(file || (file.error().cause.starts_with("a.toml:") && !file.error().fix.empty()));
  if (file && !file->statements.empty()) CheckOnlyNarrows(bytes);
}

FUZZ_CHECK(TeamFile) {
  auto set = ReadTeamSet({{"team.toml", std::string(bytes)}});
  if (!set) return;
  REQUIRE(IsPlainName(set->name) && set->version > 0);
  v1::CompileRequest request = ImaginaryLaunch();
  request.add_remote_urls("git@a.test:o/r.git");
  (void)CompilePolicy(request, {.teams = {std::make_shared<TeamSet>(std::move(*set))},
                                .pinned_remotes = {request.remote_urls(0)}});
}

FUZZ_CHECK(DaemonFile) {
  fuzz::WriteScratch("daemon.toml", bytes);
  const auto limits = ReadAuditLimits(fuzz::ScratchFolder());
  REQUIRE(!limits || (limits->keep_days > 0 && limits->max_bytes > 0));
}

}  // namespace
}  // namespace safehouse
