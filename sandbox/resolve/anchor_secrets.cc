#include "sandbox/resolve/anchor_secrets.h"

#include <set>

#include "lib/policy/rules.h"
#include "sandbox/resolve/project_memory.h"
#include "sandbox/resolve/project_secrets.h"
#include "sandbox/resolve/tree_search.h"

namespace safehouse {
namespace {

// About two milliseconds.
constexpr SearchBudget kLaunchBudget{.directories = 80, .entries = 1500};
// On macOS nothing can be closed after the exec.
constexpr SearchBudget kOnlyLookBudget{.directories = 20'000, .entries = 300'000};

// A link's own name closes nothing, so its target is closed in its place.
void AddLinkTarget(AnchoredPolicy& anchored, const std::string& link, const v1::FileRule& rule,
                   std::vector<SuspectFile>& suspects) {
  const ResolvedPath target = anchored.Resolve(link);
  if (target.type == 0 || IsWithin(anchored.policy().workdir(), target.path)) return;
  if (!IsProjectSecretRule(rule)) {
    v1::FileRule twin =
        MakeRule(v1::FileRule::DENY, rule.access(), target.path, rule.layer(), rule.origin());
    twin.set_locked(rule.locked());
    twin.set_via_link(true);
    anchored.Add(std::move(twin));
  } else if (target.type == S_IFREG && IsWithin(target.path, rule.path()) &&
             anchored.evaluator().CanRead(target.path)) {
    suspects.push_back({target.path, &rule, true});
  }
}

void Settle(AnchoredPolicy& anchored, const std::set<std::string>& paths) {
  std::vector<SuspectFile> suspects;
  for (const std::string& path : paths) {
    const mode_t type = anchored.Probe(path).type;
    if (type == 0) continue;
    const Verdict verdict = anchored.evaluator().Decide(v1::ACCESS_READ, path);
    if (type == S_IFLNK && !verdict.allowed && verdict.rule != nullptr) {
      AddLinkTarget(anchored, path, *verdict.rule, suspects);
    }
    const auto suspect = ExamineFile(anchored.evaluator(), anchored.redirects, path, type);
    if (suspect) suspects.push_back(*suspect);
    anchored.matches.push_back(path);
  }
  ClearCommittedFiles(anchored.policy(), anchored.redirects, suspects);
  for (const SuspectFile& suspect : suspects) {
    if (auto rule = RuleForFile(anchored.evaluator(), suspect)) anchored.Add(std::move(*rule));
  }
}

bool Search(AnchoredPolicy& anchored, const std::vector<const v1::FileRule*>& rules,
            SearchBudget budget, std::set<std::string>& found) {
  const auto on_match = [&](const std::string& path, mode_t /*type*/) {
    found.insert(path);
    return false;
  };
  const auto on_forbidden = [&](const std::string& folder) {
    anchored.unsearchable.insert(folder);
  };
  TreeSearch search(rules, anchored.redirects, {nullptr, on_match, on_forbidden});
  search.AddRuleRoots();
  return search.Run(budget);
}

// Only where something is granted: a pattern over a closed HOME has nothing to close.
bool NeedsSearch(const Evaluator& evaluator, const v1::FileRule& deny) {
  return evaluator.CanRead(deny.path()) ||
         std::any_of(evaluator.rules().begin(), evaluator.rules().end(), [&](const auto* rule) {
           return Allows(*rule, v1::ACCESS_READ) && IsWithin(rule->path(), deny.path()) &&
                  (MayStartBelow(deny, rule->path()) || Covers(deny, rule->path()));
         });
}

void ListClosedInProject(AnchoredPolicy& anchored) {
  std::set<std::string> closed(anchored.matches.begin(), anchored.matches.end());
  const std::string& workdir = anchored.policy().workdir();
  for (const v1::FileRule& rule : anchored.policy().files()) {
    if (Denies(rule, v1::ACCESS_READ) && IsStrictlyWithin(rule.path(), workdir)) {
      closed.insert(rule.path());
    }
  }
  for (const std::string& path : closed) {
    if (IsStrictlyWithin(path, workdir) && !anchored.evaluator().CanRead(path)) {
      anchored.closed_in_project.push_back(path);
    }
  }
}

}  // namespace

void AnchorSecrets(AnchoredPolicy& anchored) {
  std::vector<const v1::FileRule*> defaults;
  std::vector<const v1::FileRule*> written;
  std::set<std::string> found;
  for (const v1::FileRule& rule : anchored.policy().files()) {
    if (rule.effect() != v1::FileRule::DENY) continue;
    if (rule.pattern().empty()) {
      if (rule.only_if_secret()) found.insert(rule.path());
    } else if (NeedsSearch(anchored.evaluator(), rule)) {
      const bool unbounded = rule.pattern().find("**") != std::string::npos;
      (IsBuiltIn(rule.origin()) && unbounded ? defaults : written).push_back(&rule);
    }
  }
  Search(anchored, written, {}, found);
  // A secret that got into a copy could not be taken out again.
  const SearchBudget budget = anchored.options.copy ? SearchBudget()
                              : anchored.policy().platform() == v1::PLATFORM_DARWIN
                                  ? kOnlyLookBudget
                                  : kLaunchBudget;
  anchored.search_was_cut_short = !Search(anchored, defaults, budget, found);
  if (anchored.search_was_cut_short) {
    for (const std::string& path :
         RecallSecrets(anchored.options.locations.state_directory, anchored.policy().workdir())) {
      if (anchored.Resolve(path, LastLink::kKeep).links.empty()) found.insert(path);
    }
  }
  Settle(anchored, found);
  for (const std::string& folder : anchored.unsearchable) {
    if (auto rule = RuleForUnsearchable(anchored.evaluator(), anchored.redirects, folder)) {
      anchored.Add(std::move(*rule));
    }
  }
  ListClosedInProject(anchored);
}

void AnchorOneFile(AnchoredPolicy& anchored, const std::string& path) {
  if (!Contains(anchored.matches, path)) Settle(anchored, {path});
}

}  // namespace safehouse
