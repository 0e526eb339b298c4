#include "daemon/team/review.h"

#include "common/paths.h"
#include "common/quoting.h"
#include "core/denials.h"
#include "core/host_rules.h"
#include "core/layers.h"
#include "core/pattern.h"
#include "core/rules.h"
#include "daemon/policy/catalogue.h"
#include "daemon/policy/file_rules.h"
#include "daemon/policy/project_versions.h"

namespace safehouse {
namespace {

bool NameHasAny(std::string_view name, std::initializer_list<std::string_view> parts) {
  const std::string lower = ToLower(name);
  return std::any_of(parts.begin(), parts.end(),
                     [&](std::string_view part) { return lower.find(part) != std::string::npos; });
}

// Weighs a project's wishes against the policy that it would have without them.
class RiskJudge {
 public:
  RiskJudge(const v1::CompileRequest& request, const v1::Policy& baseline,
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
    if (Covers(grant, home) || Covers(grant, JoinPath(home, "any folder/any file"))) {
      return "opens your whole home directory";
    }
    bool covers_sensitive = false;
    for (const v1::FileRule* rule : evaluator_.rules()) {
      if (Denies(*rule, grant.access()) && Reopens(grant, *rule)) {
        const std::string& reason = rule->origin().reason();
        return Cat("reopens ", DescribeRule(*rule, home), reason.empty() ? "" : ": ", reason);
      }
      covers_sensitive = covers_sensitive || (rule->effect() == v1::FileRule::SENSITIVE &&
                                              Covers(grant, RuleTarget(*rule)));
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
  Evaluator evaluator_;
  const Catalogue& catalogue_;
};

void AddChange(v1::ReviewResponse& review, bool widens, std::string text, std::string risk,
               uint32_t line = 0) {
  v1::PolicyChange& change = *review.add_changes();
  change.set_widens(widens);
  change.set_text(std::move(text));
  change.set_risk(std::move(risk));
  change.set_line(line);
}

void ReviewRemotes(const v1::CompileRequest& request, const Governance& governance,
                   v1::ReviewResponse& review) {
  const Strings now = RemotesOf(request);
  const Strings& pinned = governance.pinned_remotes;
  for (const std::string& url : now) {
    if (Contains(pinned, url)) continue;
    AddChange(review, true, Cat("count ", url, " as the project's git remote"),
              "brings its host and your team's rules for it, and a session could have added it");
  }
  std::set<std::string> earlier(pinned.begin(), pinned.end());
  const auto seen = governance.seen_remotes.find(request.workdir());
  if (seen != governance.seen_remotes.end())
    earlier.insert(seen->second.begin(), seen->second.end());
  for (const std::string& url : earlier) {
    if (Contains(now, url)) continue;
    AddChange(review, true, Cat("leave behind the git remote ", url),
              governance.teams.empty()
                  ? ""
                  : "ends your team's restrictions for it, and a session could have removed it");
  }
}

bool SaysNothing(const Statement& statement) {
  return IsExpectation(statement) ||
         (statement.key() == Key::kAllowHost && statement.value.empty());
}

}  // namespace

std::string DescribeStatement(const Statement& statement) {
  std::string text(statement.info->plain_words);
  if (!statement.value.empty()) text += Cat(" ", statement.value);
  if (statement.key() == Key::kAllowHost && statement.value.empty()) text += " no host";
  const bool assigns = statement.key() == Key::kSetVariable || statement.key() == Key::kPinHost ||
                       statement.key() == Key::kDefaultVariable;
  if (assigns || !statement.detail.empty()) text += Cat(assigns ? " = " : " ", statement.detail);
  if (!statement.items.empty()) text += Cat(" ", Join(statement.items, ", "));
  if (!statement.options.except.empty())
    text += Cat(", except ", Join(statement.options.except, ", "));
  if (!statement.options.unless.empty())
    text += Cat(", unless ", statement.options.unless, " is on");
  if (statement.platform != v1::PLATFORM_UNSPECIFIED) {
    text += statement.platform == v1::PLATFORM_DARWIN ? " (on macOS)" : " (on Linux)";
  }
  return text;
}

Strings StorableRemotes(const google::protobuf::RepeatedPtrField<std::string>& reported) {
  Strings urls;
  for (const std::string& url : reported) {
    if (!url.empty() && Trim(url) == url && !HasControlCharacter(url) && !Contains(urls, url)) {
      urls.push_back(url);
    }
  }
  return urls;
}

Strings RemotesOf(const v1::CompileRequest& request) {
  return StorableRemotes(request.remote_urls());
}

Result<v1::ReviewResponse> ReviewProject(const v1::CompileRequest& request,
                                         const Governance& governance) {
  const ProjectHistory& history = governance.project;
  std::optional<std::string> content;
  if (request.has_project_policy()) content = request.project_policy().content();
  TRY(CompilePolicy(request, {governance.teams, {content}, RemotesOf(request)}));
  v1::CompileRequest bare = request;
  bare.clear_project_policy();
  const v1::CompileResponse baseline = TRY(CompilePolicy(bare, {governance.teams}));
  const RiskJudge judge(request, baseline.policy(), *TRY(Catalogue::Get()));

  Plan reader;
  const std::string& path = request.project_policy().path();
  const PolicyFile& current = *TRY(reader.Read(path, content.value_or("")));
  const PolicyFile& approved =
      *TRY(reader.Read("the approved version", history.approved.value_or("")));
  v1::ReviewResponse review;
  std::set<std::string> known = IdentitiesIn(approved);
  for (const Statement& statement : current.statements) {
    if (SaysNothing(statement) || !known.insert(IdentityOf(statement)).second) continue;
    // Approved, even `allowlist` can widen: it outranks the user's own `off`.
    const bool widens = Widens(statement) ||
                        (statement.key() == Key::kNetworkMode && statement.value == "allowlist" &&
                         baseline.policy().network().mode() == v1::NETWORK_MODE_OFF);
    AddChange(review, widens, DescribeStatement(statement), widens ? judge.RiskOf(statement) : "",
              statement.line);
  }
  std::vector<const PolicyFile*> earlier{&approved};
  for (const std::string& held : history.held) {
    earlier.push_back(TRY(reader.Read("an earlier version", held)));
  }
  std::set<std::string> kept = IdentitiesIn(current);
  for (const PolicyFile* file : earlier) {
    for (const Statement& statement : file->statements) {
      if (SaysNothing(statement) || (Widens(statement) && file != &approved) ||
          !kept.insert(IdentityOf(statement)).second) {
        continue;
      }
      if (Widens(statement)) {
        AddChange(review, false, Cat("no longer ", DescribeStatement(statement)), "");
      } else {
        AddChange(review, true, Cat("drop the restriction \"", DescribeStatement(statement), "\""),
                  "it is in force until you approve");
      }
    }
  }
  ReviewRemotes(request, governance, review);
  review.set_up_to_date(review.changes().empty() && history.approved == content &&
                        history.held.empty());
  return review;
}

}  // namespace safehouse
