#include <algorithm>
#include <array>
#include <utility>

#include "cli/team/helper/check.h"
#include "lib/base/clock.h"
#include "lib/compiler/catalogue.h"
#include "lib/compiler/compiler.h"
#include "lib/compiler/plan.h"
#include "lib/compiler/toml_value.h"
#include "lib/ipc/version.h"
#include "lib/policy/guarantees.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/rules.h"
#include "lib/policy/secret_binding.h"
#include "lib/policy/team_locks.h"

namespace safehouse {
namespace {

class Adviser {
 public:
  Adviser(std::shared_ptr<const TeamSet> set, v1::CheckResponse& report)
      : set_(std::move(set)), report_(report) {}

  void Run() {
    AdviseOnGrants(set_->defaults, {});
    for (const RepositoryRules& repository : set_->repositories) {
      AdviseOnGrants(repository.rules, repository.remotes);
      AdviseOnTrial(repository.trial);
      AdviseOnRemotes(repository.remotes);
    }
    for (const auto& [name, file] : set_->named) AdviseOnGrants(file, {}, name);
    AdviseOnTrial(set_->trial);
    for (const ExceptionRules& exception : set_->exceptions) {
      AdviseOnRemotes(exception.remotes);
      if (exception.last_day >= today_) continue;
      Warn(exception.line, Cat("this exception expired after ", exception.LastDayText()),
           "remove it, or give it a later day");
    }
    for (const v1::TeamSecret& secret : set_->secrets) {
      for (const Error& doubt : DoubtsAbout(secret.binding())) Warn(0, doubt.cause, doubt.fix);
    }
    const Strings bound =
        Mapped(set_->secrets, [](const auto& secret) { return secret.binding().name(); });
    for (const Statement& statement : set_->defaults.statements) {
      if (statement.key() != Key::kRunSecret || Contains(bound, statement.value)) continue;
      const std::string fix = SuggestName(statement.value, bound, "");
      if (!fix.empty())
        Warn(statement.line, Cat("the set binds no secret `", statement.value, "`"), fix);
    }
    if (IsLaterVersion(set_->min_safehouse, kVersion)) {
      Warn(0, Cat("min_safehouse is later than this Safehouse, ", kVersion),
           "members need that version to take the set up");
    }
  }

 private:
  void Warn(uint32_t line, std::string_view text, std::string fix, std::string_view source = {}) {
    AddOnce(*report_.mutable_warnings(),
            MakeNotice(Cat(source.empty() ? set_->defaults.source : source,
                           line == 0 ? "" : Cat(":", line), ": ", text),
                       std::move(fix)));
  }

  void WarnIfCancelled(const v1::Origin& grant, const Result<>& verdict) {
    if (verdict) return;
    AddOnce(*report_.mutable_warnings(),
            MakeNotice(Cat(grant.source(), ":", grant.line(),
                           ": a lock cancels this rule: ", verdict.error().cause),
                       "remove one of the two, or add an [[exception]]"));
  }

  void AdviseOnRemotes(const Strings& patterns) {
    for (const std::string& pattern : patterns) {
      const auto names = Split(pattern, '/');
      if (names.size() != 2 || names[0].find_first_of(".*") != std::string_view::npos) continue;
      Warn(0, Cat("the remote `", pattern, "` seems to lack its host"), "write HOST/OWNER/NAME");
    }
  }

  void AdviseOnTrial(const PolicyFile& trial) {
    using enum Key;
    for (const Statement& statement : trial.statements) {
      if (!Contains(std::array{kAskEnabled, kUndoEnabled, kRedactMode, kTimeLimit, kMemoryLimit,
                               kProcessLimit, kKillOnExit, kDarwinDeny},
                    statement.key()))
        continue;
      Warn(statement.line,
           Cat("a trial cannot tell what `", statement.info->name, "` would change"),
           "lock it for a canary first");
    }
  }

  void AdviseOnGrants(const PolicyFile& file, const Strings& remotes,
                      const std::string& named = {}) {
    v1::CompileRequest request = ImaginaryMachine(v1::PLATFORM_LINUX);
    if (!named.empty()) request.add_policies()->set_name(named);
    const auto compiled =
        CompilePolicy(request, {.teams = {set_}, .pinned_remotes = remotes, .today = today_});
    if (!compiled) return;
    const v1::Policy& policy = compiled->policy();
    const auto is_of_set = [](const v1::Origin& origin) { return !origin.team().empty(); };
    for (v1::FileRule grant : policy.files()) {
      if (grant.effect() != v1::FileRule::ALLOW || !is_of_set(grant.origin())) continue;
      const v1::Origin origin = std::exchange(*grant.mutable_origin(), {});
      for (const v1::FileRule& lock : policy.files()) {
        if (IsTeamLock(lock)) WarnIfCancelled(origin, JudgeAgainstLock(grant, lock, policy.home()));
      }
    }
    for (const Statement& statement : file.statements) {
      if (!statement.AppliesTo(policy.platform())) continue;
      const v1::Origin origin = MakeOrigin(file.source, {}, statement.line);
      if (statement.key() == Key::kEnable)
        WarnIfCancelled(origin, JudgeModule(policy, statement.value));
      const auto host = ParseHostRule(statement.value);
      if (statement.key() == Key::kAllowHost && host)
        WarnIfCancelled(origin, JudgeHostGrant(policy, *host));
    }
    for (const v1::TeamSecret& secret : set_->secrets) {
      const auto host = ParseHostRule(secret.binding().hosts(0));
      if (remotes.empty() && host && !JudgeHostGrant(policy, *host)) {
        Warn(0,
             Cat("the ceiling does not let the secret ", secret.binding().name(), " reach ",
                 secret.binding().hosts(0)),
             "add that host to the locked network.allow");
      }
    }
    AdviseOnLists(policy);
  }

  static Result<> JudgeModule(const v1::Policy& policy, const std::string& name) {
    const BuiltInModule* module = TRY(Catalogue::Get())->Find(name);
    for (const v1::Ban& ban : policy.bans()) {
      if (module == nullptr || ban.module() != module->name) continue;
      return RefuseForbidden(Cat("`", name, "`"), {}, "forbid " + ban.module(), ban.origin(),
                             policy.home());
    }
    return {};
  }

  // Every locked list holds at once, so a second one can only take entries away from the first.
  void AdviseOnLists(const v1::Policy& policy) {
    constexpr const char* kFix =
        "a host or a command must be on every list; to add one, use an [[exception]]";
    for (const v1::HostCeiling& ceiling : policy.network().ceilings()) {
      const auto is_left = [&](const v1::HostRule& host) {
        return JudgeHostGrant(policy, host).has_value();
      };
      if (ceiling.allow().empty() || std::ranges::any_of(ceiling.allow(), is_left)) continue;
      Warn(ceiling.origin().line(),
           "this list has no host in common with the other locks, so it leaves none", kFix);
    }
    if (policy.has_commands() && policy.commands().allow().empty()) {
      Warn(policy.commands().origin().line(),
           "the lists of commands have nothing in common, so they leave none", kFix,
           policy.commands().origin().source());
    }
  }

  std::shared_ptr<const TeamSet> set_;
  v1::CheckResponse& report_;
  const int64_t today_ = NowMicros() / kMicrosPerDay;
};

}  // namespace

void AdviseOnSet(const std::shared_ptr<const TeamSet>& set, v1::CheckResponse& report) {
  Adviser(set, report).Run();
}

std::string ObstacleInContainer(const std::shared_ptr<const TeamSet>& set) {
  using enum Guarantee;
  const auto compiled = CompilePolicy(ImaginaryMachine(v1::PLATFORM_LINUX), {{set}});
  if (!compiled) return "";
  if (compiled->policy().network().mode() == v1::NETWORK_MODE_ALLOWLIST)
    return "its allowlist needs user namespaces";
  for (const v1::Requirement& requirement : compiled->policy().requirements()) {
    for (const Guarantee lacking :
         {kFileMetadata, kNestedDenies, kByNameRules, kLiveGrants, kNetworkAllowlist}) {
      if (requirement.guarantee() == NameOf(lacking))
        return Cat("`", NameOf(lacking), "` needs user namespaces");
    }
  }
  return "";
}

}  // namespace safehouse
