
#include "daemon/approvals/governed.h"
#include "lib/base/paths.h"
#include "lib/compiler/file_rules.h"
#include "lib/policy/denials.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"

namespace safehouse {
namespace {

bool NameHasAny(std::string_view name, std::initializer_list<std::string_view> parts) {
  const std::string lower = ToLower(name);
  return std::any_of(parts.begin(), parts.end(),
                     [&](std::string_view part) { return lower.find(part) != std::string::npos; });
}

class RiskJudge {
 public:
  RiskJudge(const v1::CompileRequest& request, const Evaluator& baseline,
            const Catalogue& catalogue)
      : request_(request), evaluator_(baseline), catalogue_(catalogue) {}

  std::string RiskOf(const Statement& statement) const {
    switch (statement.key()) {
      case Key::kPath:
        return RiskOfPath(statement);
      case Key::kEnable:
        return RiskOfModule(catalogue_.Find(statement.value));
      case Key::kNetworkMode:
        return evaluator_.policy().network().mode() == v1::NETWORK_MODE_OPEN
                   ? ""
                   : "overrides your own limit on the network";
      case Key::kAllowHost:
        return RiskOfHost(statement);
      case Key::kCaFile:
      case Key::kPinHost:
        return "lets another server answer for an allowed name";
      case Key::kPassVariable:
        return NameHasAny(statement.value,
                          {"*", "key", "token", "secret", "pass", "auth", "cred", "url"})
                   ? "may hand over a credential"
                   : "";
      case Key::kSetVariable:
      case Key::kDefaultVariable:
        return NameHasAny(statement.value,
                          {"url", "host", "endpoint", "proxy", "path", "ld_", "_opt", "cert", "env",
                           "git_", "registry", "config", "home"})
                   ? "can redirect requests or change which code runs"
                   : "";
      case Key::kDarwinAllow:
        return "a system service may act outside the sandbox";
      default:
        return "";
    }
  }

 private:
  std::string RiskOfPath(const Statement& statement) const {
    if (statement.info->effect == v1::FileRule::QUIET) return "attempts there go unnoticed";
    if (statement.info->access == kGrantConnect)
      return "the program behind it runs outside the sandbox";
    FileRules grants;
    AppendFileRules(statement, Section{"", layer::kProject}, request_, grants);
    for (const v1::FileRule& grant : grants) {
      if (std::string risk = RiskOfGrant(grant); !risk.empty()) return risk;
    }
    const bool varies = statement.path.choices.front().start == PathTemplate::Start::kVariable;
    return varies ? "opens whatever the variable names at each launch" : "";
  }

  std::string RiskOfGrant(const v1::FileRule& grant) const {
    const std::string& home = request_.home();
    if (Matches(grant, home) || Matches(grant, JoinPath(home, "any folder/any file"))) {
      return "opens your whole home directory";
    }
    bool covers_sensitive = false;
    for (const v1::FileRule* rule : evaluator_.rules()) {
      if (Denies(*rule, grant.access()) && Reopens(grant, *rule)) {
        const std::string& reason = rule->origin().reason();
        return Cat("reopens ", DescribeRule(*rule, home), reason.empty() ? "" : ": ", reason);
      }
      covers_sensitive = covers_sensitive || (rule->effect() == v1::FileRule::SENSITIVE &&
                                              Matches(grant, RuleTarget(*rule)));
    }
    if (IsWithin(grant.path(), request_.workdir())) return "";
    if (covers_sensitive || IsSensitive(evaluator_, RuleTarget(grant))) {
      return "holds secrets, or code that runs outside the sandbox";
    }
    return Allows(grant, v1::ACCESS_WRITE) ? "changes files outside the project" : "";
  }

  std::string RiskOfModule(const BuiltInModule* module) const {
    if (module == nullptr || IsAlwaysOn(*module)) return "";
    if (!module->leaves_sandbox.empty())
      return Cat("leads out of the sandbox: ", module->leaves_sandbox);
    const auto& rules = evaluator_.rules();
    const bool lifts = std::any_of(rules.begin(), rules.end(), [&](const v1::FileRule* rule) {
      return rule->origin().lifted_by() == module->name;
    });
    return Cat(lifts ? "lifts default protections: " : "opens: ", module->summary);
  }

  static std::string RiskOfHost(const Statement& statement) {
    const std::string host = ParseHostRule(statement.value).value_or(v1::HostRule()).host();
    if (host == "*") return "any host at all";
    if (host.starts_with("*.")) return "every name under it, whoever runs it";
    if (statement.options.may_be_private || !IsDomainName(host)) {
      return "may reach this machine or your private network";
    }
    return "";
  }

  const v1::CompileRequest& request_;
  const Evaluator& evaluator_;
  const Catalogue& catalogue_;
};

}  // namespace

std::string RiskOf(const Statement& statement, const v1::CompileRequest& request,
                   const Evaluator& baseline, const Catalogue& catalogue) {
  return RiskJudge(request, baseline, catalogue).RiskOf(statement);
}

}  // namespace safehouse
