#include <map>
#include <set>

#include "lib/policy/rules.h"
#include "sandbox/resolve/launch_history.h"
#include "sandbox/resolve/passes.h"
#include "sandbox/resolve/project_secrets.h"
#include "sandbox/resolve/search_progress.h"
#include "sandbox/resolve/tree_search.h"

namespace safehouse {
namespace {

using Rules = std::vector<const v1::FileRule*>;
using Paths = std::set<std::string>;

// About two milliseconds.
constexpr SearchBudget kQuickLook{.directories = 80, .entries = 1500};
// It reads one file such as `*.json` for this many entries of its budget.
constexpr size_t kEntriesPerRead = 64;
constexpr size_t kMaxAddedFolders = 64;

// A link's own name closes nothing, so its target is closed in its place.
void AddLinkTarget(ResolutionDraft& draft, const std::string& link, const v1::FileRule& rule,
                   std::vector<SuspectFile>& suspects) {
  const ResolvedPath target = draft.Resolve(link);
  if (target.type == 0 || IsWithin(draft.policy().workdir(), target.path)) return;
  if (!IsProjectSecretRule(rule)) {
    v1::FileRule twin = DenyLike(rule, target.path, rule.layer());
    twin.set_via_link(true);
    draft.Add(std::move(twin));
  } else if (target.type == S_IFREG && IsWithin(target.path, rule.path()) &&
             draft.evaluator().CanRead(target.path)) {
    suspects.push_back({target.path, &rule, true});
  }
}

void Settle(ResolutionDraft& draft, const Paths& paths) {
  std::vector<SuspectFile> suspects;
  for (const std::string& path : paths) {
    const mode_t type = draft.Probe(path).type;
    if (type == 0) continue;
    const Verdict link =
        type == S_IFLNK ? draft.evaluator().Decide(v1::ACCESS_READ, path) : Verdict();
    if (!link.allowed && link.rule != nullptr) AddLinkTarget(draft, path, *link.rule, suspects);
    const auto suspect = ExamineFile(draft.evaluator(), draft.redirects(), path, type);
    if (suspect) suspects.push_back(*suspect);
    draft.mutable_matches().insert(path);
  }
  ClearKnownFiles(draft.policy(), draft.redirects(), draft.options().locations.state_directory,
                  suspects);
  for (const SuspectFile& suspect : suspects) {
    if (auto rule = RuleForFile(draft.evaluator(), suspect)) draft.Add(std::move(*rule));
  }
}

// Only where something is granted: a pattern over a closed HOME has nothing to close.
void DropDeniesOfNothing(const Evaluator& evaluator, std::string_view root, Rules& denies) {
  if (evaluator.CanRead(root)) return;
  std::vector<std::string_view> granted;
  for (const v1::FileRule* rule : evaluator.rules()) {
    if (Allows(*rule, v1::ACCESS_READ) && IsWithin(rule->path(), root)) {
      granted.push_back(rule->path());
    }
  }
  std::erase_if(denies, [&](const v1::FileRule* deny) {
    return std::ranges::none_of(granted, [&](std::string_view path) {
      return MayStartBelow(*deny, path) || Matches(*deny, path);
    });
  });
}

// Each search takes rules that start at one root.
class SecretSearch {
 public:
  explicit SecretSearch(ResolutionDraft& draft) : draft_(draft) {}

  // Returns true if the budget was enough.
  bool Run(const Rules& rules, Paths& found, SearchBudget budget = {}) {
    size_t reads_left = budget.entries / kEntriesPerRead;
    bool read_all = true;
    std::optional<TreeSearch> search;
    const auto on_directory = [&](const std::string& /*folder*/) {
      progress_.CountFolder();
      return true;
    };
    const auto on_match = [&](const std::string& path, mode_t type) {
      const v1::FileRule* rule = RuleWithASay(draft_.evaluator(), path);
      const auto names_it = [&](const v1::FileRule* other) {
        return !IsProjectSecretRule(*other) && Matches(*other, path);
      };
      if (rule == nullptr || !IsBroadContentRule(*rule) || std::ranges::any_of(rules, names_it)) {
        found.insert(path);
      } else if (reads_left == 0) {
        read_all = false;
        search->StopLookingFor(*rule);
      } else if (type == S_IFREG) {
        --reads_left;
        if (RuleFindsSecret(*rule, AT_FDCWD, HostPath(draft_.redirects(), path)))
          found.insert(path);
      }
      return false;
    };
    const auto on_forbidden = [&](const std::string& folder) {
      if (!RuleForUnsearchable(draft_.evaluator(), draft_.redirects(), folder)) return;
      draft_.unsearchable().insert(folder);
      saw_everything_ = false;
    };
    search.emplace(rules, draft_.redirects(),
                   TreeSearch::Visitor{on_directory, on_match, on_forbidden});
    search->AddRuleRoots();
    return search->Run(budget) && read_all;
  }

  // A tree that is too large for `budget` is searched in full by its first launch. Later ones start
  // from what that found, and leave the rest to the warden.
  void RunWithHistory(const Rules& rules, Paths& found, SearchBudget budget) {
    if (Run(rules, found, budget)) return;
    const std::string& state = draft_.options().locations.state_directory;
    std::string search = rules[0]->path();
    for (const v1::FileRule* rule : rules) {
      search.append("\n").append(rule->pattern());
      for (const std::string& skipped : rule->except()) search.append("\t").append(skipped);
    }
    const std::optional<Strings> first = RecallSearch(state, search);
    if (!first && draft_.options().request.for_launch()) {
      Paths all;
      saw_everything_ = true;
      Run(rules, all);
      // If it is not remembered, the next launch searches again.
      if (saw_everything_) (void)RememberSearch(state, search, {all.begin(), all.end()});
      return found.merge(all);
    }
    draft_.set_search_was_cut_short();
    for (const Strings& paths :
         {first.value_or(Strings()), RecallSecrets(state, rules[0]->path())}) {
      for (const std::string& path : paths) {
        if (draft_.Resolve(path, LastLink::kKeep).links.empty()) found.insert(path);
      }
    }
  }

 private:
  ResolutionDraft& draft_;
  SearchProgress progress_{"secrets"};
  bool saw_everything_ = true;
};

Paths FindNamedFiles(ResolutionDraft& draft) {
  const v1::Policy& policy = draft.policy();
  std::map<std::string_view, Rules> always;
  std::map<std::string_view, Rules> once;
  Paths found;
  for (const v1::FileRule& rule : policy.files()) {
    if (rule.effect() != v1::FileRule::DENY) continue;
    if (!rule.pattern().empty()) {
      // A secret could not be taken out of a copy again, nor closed after the exec on macOS.
      const bool in_full = policy.platform() == v1::PLATFORM_DARWIN ||
                           (draft.options().copy && IsWithin(rule.path(), policy.workdir()));
      const bool is_default =
          IsBuiltIn(rule.origin()) && rule.pattern().find("**") != std::string::npos;
      (is_default && !in_full ? once : always)[rule.path()].push_back(&rule);
    } else if (rule.only_if_secret()) {
      found.insert(rule.path());
    }
  }
  SecretSearch search(draft);
  for (auto& [root, rules] : always) {
    DropDeniesOfNothing(draft.evaluator(), root, rules);
    search.Run(rules, found);
  }
  for (auto& [root, rules] : once) {
    DropDeniesOfNothing(draft.evaluator(), root, rules);
    // The other trees, which are mostly other worktrees, share one more look.
    const size_t shares = root == policy.workdir() ? 1 : once.size();
    search.RunWithHistory(
        rules, found,
        {std::max<size_t>(kQuickLook.directories / shares, 1), kQuickLook.entries / shares});
  }
  return found;
}

// What is a secret in the project is one in the other folders that the user grants.
void GuardAddedFolders(ResolutionDraft& draft) {
  Rules defaults;
  Paths guarded;
  Paths added;
  for (const v1::FileRule& rule : draft.policy().files()) {
    if (IsSecretPattern(rule)) {
      if (rule.path() == draft.policy().workdir()) defaults.push_back(&rule);
      if (!guarded.contains(rule.path())) guarded.insert(rule.path());
    } else if (Allows(rule, v1::ACCESS_READ) && rule.pattern().empty() && !rule.only_itself() &&
               !IsBuiltIn(rule.origin())) {
      added.insert(rule.path());
    }
  }
  size_t count = 0;
  for (const std::string& folder : added) {
    const auto covers_it = [&](const std::string& root) { return IsWithin(folder, root); };
    if (defaults.empty() || std::ranges::any_of(guarded, covers_it) ||
        !MayHoldProject(draft.policy(), draft.Followed(folder))) {
      continue;
    }
    if (++count > kMaxAddedFolders) {
      return draft.Warn(
          Cat("too many folders are granted, so secrets stay open from ", folder, " on"),
          "grant the folder above them");
    }
    guarded.insert(folder);
    for (const v1::FileRule* rule : defaults) {
      v1::FileRule copy = *rule;
      copy.set_path(folder);
      draft.Add(std::move(copy));
    }
  }
}

}  // namespace

void ResolveSecrets(ResolutionDraft& draft) {
  GuardAddedFolders(draft);
  Paths found = FindNamedFiles(draft);
  if (const std::string& asked = draft.options().path_in_question; !asked.empty())
    found.insert(asked);
  Settle(draft, found);
  for (const std::string& folder : draft.unsearchable()) {
    if (auto rule = RuleForUnsearchable(draft.evaluator(), draft.redirects(), folder)) {
      draft.Add(std::move(*rule));
    }
  }
}

}  // namespace safehouse
