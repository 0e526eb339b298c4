#include "lib/policy/fixes.h"

#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/policy/denials.h"
#include "lib/policy/features.h"
#include "lib/policy/layers.h"
#include "lib/policy/pattern.h"

namespace safehouse {
namespace {

constexpr std::string_view kAllow = "safehouse allow ";
constexpr std::string_view kRunWith = "run with ";
constexpr std::string_view kNotRecommended =
    "none recommended: this exposes secrets or code that runs outside the sandbox";

// A folder under HOME in which each tool keeps one of its own.
struct ToolPlace {
  std::string_view path;
  bool is_written;  // a tool that reads here goes on to write
};
constexpr ToolPlace kToolPlaces[] = {{".cache", true},
                                     {".local/state", true},
                                     {"Library/Caches", true},
                                     {"Library/Logs", true},
                                     {".config", false},
                                     {".local/share", false},
                                     {"Library/Application Support", false},
                                     {"", false}};

std::string QuotePath(std::string_view path, std::string_view home) {
  if (home == "/" || !IsStrictlyWithin(path, home)) return ShellQuote(path);
  return Cat("~/", ShellQuote(RelativeTo(path, home)));
}

std::string GrantCommand(const v1::Policy& policy, const PathGrant& grant, std::string_view session,
                         bool is_live) {
  const std::string_view verb = grant.access == v1::ACCESS_WRITE  ? "write"
                                : grant.access == v1::ACCESS_READ ? "read"
                                                                  : "connect";
  return Cat(kAllow, verb, " ", QuotePath(grant.path, policy.home()), grant.is_folder ? "/" : "",
             WhereToGrant(session, is_live, policy.grants_file()));
}

// On macOS these are the host's. Names there tend to change with each run, so a grant of one name
// would not last.
bool IsSharedTemporaryFolder(std::string_view folder) {
  return folder == "/private/tmp" || folder == "/private/var/tmp" ||
         MatchesPath("private/var/folders/*/*/T", RelativeTo(folder, "/"));
}

const v1::Offer* FindOffer(const v1::Policy& policy, std::string_view feature) {
  for (const v1::Offer& offer : policy.offers()) {
    if (offer.feature() == feature) return &offer;
  }
  return nullptr;
}

v1::Policy GrantsOf(const v1::Offer& offer) {
  v1::Policy grants;
  if (!grants.ParseFromString(offer.grants())) grants.Clear();
  return grants;
}

// The feature under which the evaluator would allow this, or nothing.
std::string FeatureThatOpens(const Evaluator& evaluator, v1::Access access, std::string_view path) {
  std::vector<const v1::FileRule*> matching;
  for (const v1::FileRule* rule : evaluator.rules()) {
    if (Matches(*rule, path)) matching.push_back(rule);
  }
  const auto opens = [&](std::string_view feature, v1::Policy trial) {
    bool matters = std::ranges::any_of(
        trial.files(), [&](const v1::FileRule& grant) { return Matches(grant, path); });
    for (const v1::FileRule* rule : matching) {
      matters |= Denies(*rule, kDenyAll) && rule->origin().lifted_by() == feature;
    }
    if (!matters) return false;
    for (const v1::FileRule* rule : matching) {
      if (rule->locked() || rule->origin().lifted_by() != feature) *trial.add_files() = *rule;
    }
    return Evaluator(trial).Decide(access, path).allowed;
  };
  const v1::FileRule* deny = evaluator.Decide(access, path).rule;
  if (deny != nullptr && Denies(*deny, kDenyAll) && !deny->origin().lifted_by().empty()) {
    const std::string& feature = deny->origin().lifted_by();
    const v1::Offer* offer = FindOffer(evaluator.policy(), feature);
    v1::Policy grants = offer == nullptr ? v1::Policy() : GrantsOf(*offer);
    // No offer lists what an agent's module grants, or where links lead.
    if (IsBuiltIn(deny->origin()) && (offer == nullptr || deny->via_link())) {
      *grants.add_files() = MakeRule(v1::FileRule::ALLOW, kDenyAll, path, layer::kFeatures, {});
    }
    if (opens(feature, std::move(grants))) return feature;
  }
  for (const v1::Offer& offer : evaluator.policy().offers()) {
    if (opens(offer.feature(), GrantsOf(offer))) return offer.feature();
  }
  return {};
}

// A feature that opens another part of what `deny` closes, as ssh does beside the keys.
const v1::Offer* FeatureBeside(const v1::Policy& policy, const v1::FileRule& deny) {
  if (!deny.pattern().empty() || !IsBuiltIn(deny.origin())) return nullptr;
  for (const v1::Offer& offer : policy.offers()) {
    const v1::Policy grants = GrantsOf(offer);
    const auto is_part = [&](const v1::FileRule& grant) {
      return Allows(grant, v1::ACCESS_CONNECT) && IsStrictlyWithin(grant.path(), deny.path());
    };
    if (std::ranges::any_of(grants.files(), is_part)) return &offer;
  }
  return nullptr;
}

}  // namespace

std::string WhereToGrant(std::string_view session, bool is_live, std::string_view grants_file) {
  // The session says which project is meant, wherever the command is pasted.
  std::string options = session.empty() ? "" : Cat(" --session ", session);
  if (!grants_file.empty()) return Cat(options, " --save ", ShellQuote(grants_file));
  return is_live && !session.empty() ? options : options + " --save project";
}

bool IsOneTools(const Evaluator& evaluator, const std::string& folder) {
  return BaseName(folder) != ".local" && !IsWithin(evaluator.policy().workdir(), folder) &&
         !IsSensitive(evaluator, folder) &&
         std::ranges::none_of(evaluator.rules(), [&](const v1::FileRule* rule) {
           return rule->via_link() && IsWithin(rule->path(), folder);
         });
}

bool HoldsToolFolders(std::string_view path, std::string_view home) {
  return std::ranges::any_of(kToolPlaces, [&](const ToolPlace& place) {
    return IsStrictlyWithin(path, home) && IsWithin(JoinPath(home, place.path), path);
  });
}

PathGrant GrantThatSuffices(const Evaluator& evaluator, v1::Access access, std::string_view path) {
  PathGrant alone{access, std::string(path)};
  if (access == v1::ACCESS_CONNECT || evaluator.Decide(access, path).rule != nullptr) return alone;
  for (const ToolPlace& place : kToolPlaces) {
    const std::string parent = JoinPath(evaluator.policy().home(), place.path);
    if (!IsStrictlyWithin(path, parent)) continue;
    const std::string_view name = PathComponents(RelativeTo(path, parent)).front();
    const std::string folder = JoinPath(parent, name);
    if ((place.path.empty() && !name.starts_with('.')) || !IsOneTools(evaluator, folder)) break;
    return {place.is_written ? v1::ACCESS_WRITE : access, folder, folder != path};
  }
  // A folder beside the project is another project, of which a tool seldom reads just one file.
  const std::string_view projects = ParentOf(evaluator.policy().workdir());
  if (access == v1::ACCESS_READ && IsStrictlyWithin(projects, evaluator.policy().home()) &&
      IsStrictlyWithin(ParentOf(path), projects)) {
    const std::string folder = JoinPath(projects, PathComponents(RelativeTo(path, projects))[0]);
    if (IsOneTools(evaluator, folder)) return {access, folder, true};
  }
  return alone;
}

void SuggestFeature(const v1::Policy& policy, std::string_view feature, std::string_view session,
                    v1::Denial& denial) {
  for (const v1::Ban& ban : policy.bans()) {
    if (ban.module() != feature) continue;
    return denial.set_fix(Cat("none: team ", ban.origin().team(),
                              " forbids what would open this; ask whoever signs its policies"));
  }
  const v1::Offer* offer = FindOffer(policy, feature);
  denial.set_fix(Cat(kAllow, "feature ", feature,
                     WhereToGrant(session, /*is_live=*/false, policy.grants_file())));
  denial.set_feature(std::string(feature));
  denial.set_cost(offer != nullptr ? offer->cost()
                                   : Cat("The session gets all that ", feature, " opens"));
}

void SuggestFileFix(const Evaluator& evaluator, std::string_view session, v1::Denial& denial) {
  const v1::Policy& policy = evaluator.policy();
  const v1::Access access = AccessFor(denial.operation());
  const std::string& path = denial.target();
  const Verdict verdict = evaluator.Decide(access, path);
  if (verdict.rule != nullptr && verdict.rule->locked()) {
    const std::string& team = verdict.rule->origin().team();
    return denial.set_fix(
        team.empty() ? "none: a session cannot touch what governs it; do this outside the sandbox"
                     : Cat("none: team ", team, " locks this; ask whoever signs its policies"));
  }
  const std::string& repository = policy.enclosing_repository();
  if (verdict.rule == nullptr && access != v1::ACCESS_CONNECT && !repository.empty() &&
      IsWithin(path, repository)) {
    denial.set_fix(std::string(kRepositoryFix));
    return denial.set_cost(
        Cat("The session can read and change all of ", AbbreviateHome(repository, policy.home())));
  }
  if (HoldsToolFolders(path, policy.home())) {
    return denial.set_fix("none recommended: many tools keep files here; grant one tool's folder");
  }
  // For a plain file, a grant of its own gives up less than any feature.
  const bool is_plain = access != v1::ACCESS_CONNECT && !IsWithin(path, "/dev");
  if (!verdict.allowed && (denial.sensitive() || !is_plain)) {
    const std::string feature = FeatureThatOpens(evaluator, access, path);
    if (!feature.empty()) return SuggestFeature(policy, feature, session, denial);
  }
  if (denial.sensitive()) {
    const v1::Offer* beside =
        verdict.allowed || verdict.rule == nullptr || access != v1::ACCESS_READ
            ? nullptr
            : FeatureBeside(policy, *verdict.rule);
    if (beside == nullptr) return denial.set_fix(std::string(kNotRecommended));
    denial.set_fix(Cat("none opens this file; the feature ", beside->feature(),
                       " lets programs use it through its agent"));
    denial.set_feature(beside->feature());
    return denial.set_cost(beside->cost());
  }
  const std::string_view host_tmp = NameOf(Feature::kHostTmp);
  if (access == v1::ACCESS_WRITE && verdict.rule == nullptr &&
      IsSharedTemporaryFolder(ParentOf(path)) && FindOffer(policy, host_tmp) != nullptr) {
    return SuggestFeature(policy, host_tmp, session, denial);
  }
  // Devices are bound at launch, and a Seatbelt profile cannot change once applied.
  const bool live =
      !session.empty() && !IsWithin(path, "/dev") && policy.platform() == v1::PLATFORM_LINUX;
  denial.set_fix(GrantCommand(policy, GrantThatSuffices(evaluator, access, path), session, live));
}

void SuggestShowing(const Evaluator& evaluator, std::string_view session, v1::Denial& denial) {
  const v1::Policy& policy = evaluator.policy();
  const std::string& path = denial.target();
  const std::string_view host_tmp = NameOf(Feature::kHostTmp);
  if (denial.sensitive()) return denial.set_fix(std::string(kNotRecommended));
  if ((IsWithin(path, "/tmp") || IsWithin(path, "/var/tmp")) &&
      FindOffer(policy, host_tmp) != nullptr) {
    return SuggestFeature(policy, host_tmp, session, denial);
  }
  denial.set_fix(
      GrantCommand(policy, {AccessFor(denial.operation()), path}, session, /*is_live=*/false));
}

void AddFixToJson(const v1::Denial& denial, JsonObject& json) {
  const std::string& fix = denial.fix();
  const bool is_command = fix.starts_with(kAllow);
  Strings options;
  if (is_command && !denial.feature().empty()) {
    options = {"--enable", denial.feature()};
  } else if (fix.starts_with(Cat(kRunWith, "--")) && IsAsciiWord(fix, " -.:")) {
    options = SplitList(fix.substr(kRunWith.size()), ' ');
  }
  json.Text("fix", fix)
      .Text("fix_command", is_command ? fix : "")
      .Texts("fix_options", options)
      .Text("feature", denial.feature())
      .Text("cost", denial.cost());
}

}  // namespace safehouse
