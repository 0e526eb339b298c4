#include "sandbox/resolve/secret_rules.h"

#include <set>

#include "lib/policy/rules.h"
#include "sandbox/resolve/launch_history.h"
#include "sandbox/resolve/project_secrets.h"
#include "sandbox/resolve/tree_search.h"

namespace safehouse {
namespace {

// About two milliseconds.
constexpr SearchBudget kLaunchBudget{.directories = 80, .entries = 1500};
// On macOS nothing can be closed after the exec.
constexpr SearchBudget kOnlyLookBudget{.directories = 20'000, .entries = 300'000};

// A link's own name closes nothing, so its target is closed in its place.
void AddLinkTarget(ResolvedPolicy& resolution, const std::string& link, const v1::FileRule& rule,
                   std::vector<SuspectFile>& suspects) {
  const ResolvedPath target = resolution.Resolve(link);
  if (target.type == 0 || IsWithin(resolution.policy().workdir(), target.path)) return;
  if (!IsProjectSecretRule(rule)) {
    v1::FileRule twin =
        MakeRule(v1::FileRule::DENY, rule.access(), target.path, rule.layer(), rule.origin());
    twin.set_locked(rule.locked());
    twin.set_via_link(true);
    resolution.Add(std::move(twin));
  } else if (target.type == S_IFREG && IsWithin(target.path, rule.path()) &&
             resolution.evaluator().CanRead(target.path)) {
    suspects.push_back({target.path, &rule, true});
  }
}

void Settle(ResolvedPolicy& resolution, const std::set<std::string>& paths) {
  std::vector<SuspectFile> suspects;
  for (const std::string& path : paths) {
    const mode_t type = resolution.Probe(path).type;
    if (type == 0) continue;
    const Verdict verdict = resolution.evaluator().Decide(v1::ACCESS_READ, path);
    if (type == S_IFLNK && !verdict.allowed && verdict.rule != nullptr) {
      AddLinkTarget(resolution, path, *verdict.rule, suspects);
    }
    const auto suspect = ExamineFile(resolution.evaluator(), resolution.redirects, path, type);
    if (suspect) suspects.push_back(*suspect);
    resolution.matches.push_back(path);
  }
  ClearCommittedFiles(resolution.policy(), resolution.redirects, suspects);
  for (const SuspectFile& suspect : suspects) {
    if (auto rule = RuleForFile(resolution.evaluator(), suspect)) resolution.Add(std::move(*rule));
  }
}

bool Search(ResolvedPolicy& resolution, const std::vector<const v1::FileRule*>& rules,
            SearchBudget budget, std::set<std::string>& found) {
  const auto on_match = [&](const std::string& path, mode_t /*type*/) {
    found.insert(path);
    return false;
  };
  const auto on_forbidden = [&](const std::string& folder) {
    resolution.unsearchable.insert(folder);
  };
  TreeSearch search(rules, resolution.redirects, {nullptr, on_match, on_forbidden});
  search.AddRuleRoots();
  return search.Run(budget);
}

// Only where something is granted: a pattern over a closed HOME has nothing to close.
bool NeedsSearch(const Evaluator& evaluator, const v1::FileRule& deny) {
  return evaluator.CanRead(deny.path()) ||
         std::any_of(evaluator.rules().begin(), evaluator.rules().end(), [&](const auto* rule) {
           return Allows(*rule, v1::ACCESS_READ) && IsWithin(rule->path(), deny.path()) &&
                  (MayStartBelow(deny, rule->path()) || Matches(deny, rule->path()));
         });
}

void ListClosedInProject(ResolvedPolicy& resolution) {
  std::set<std::string> closed(resolution.matches.begin(), resolution.matches.end());
  const std::string& workdir = resolution.policy().workdir();
  for (const v1::FileRule& rule : resolution.policy().files()) {
    if (Denies(rule, v1::ACCESS_READ) && IsStrictlyWithin(rule.path(), workdir)) {
      closed.insert(rule.path());
    }
  }
  for (const std::string& path : closed) {
    if (IsStrictlyWithin(path, workdir) && !resolution.evaluator().CanRead(path)) {
      resolution.closed_in_project.push_back(path);
    }
  }
}

}  // namespace

void ResolveSecrets(ResolvedPolicy& resolution) {
  std::vector<const v1::FileRule*> defaults;
  std::vector<const v1::FileRule*> written;
  std::set<std::string> found;
  for (const v1::FileRule& rule : resolution.policy().files()) {
    if (rule.effect() != v1::FileRule::DENY) continue;
    if (rule.pattern().empty()) {
      if (rule.only_if_secret()) found.insert(rule.path());
    } else if (NeedsSearch(resolution.evaluator(), rule)) {
      const bool unbounded = rule.pattern().find("**") != std::string::npos;
      (IsBuiltIn(rule.origin()) && unbounded ? defaults : written).push_back(&rule);
    }
  }
  Search(resolution, written, {}, found);
  // A secret that got into a copy could not be taken out again.
  const SearchBudget budget = resolution.options.copy ? SearchBudget()
                              : resolution.policy().platform() == v1::PLATFORM_DARWIN
                                  ? kOnlyLookBudget
                                  : kLaunchBudget;
  resolution.search_was_cut_short = !Search(resolution, defaults, budget, found);
  if (resolution.search_was_cut_short) {
    for (const std::string& path : RecallSecrets(resolution.options.locations.state_directory,
                                                 resolution.policy().workdir())) {
      if (resolution.Resolve(path, LastLink::kKeep).links.empty()) found.insert(path);
    }
  }
  Settle(resolution, found);
  for (const std::string& folder : resolution.unsearchable) {
    if (auto rule = RuleForUnsearchable(resolution.evaluator(), resolution.redirects, folder)) {
      resolution.Add(std::move(*rule));
    }
  }
  ListClosedInProject(resolution);
}

void ResolveOneFile(ResolvedPolicy& resolution, const std::string& path) {
  if (!Contains(resolution.matches, path)) Settle(resolution, {path});
}

}  // namespace safehouse
