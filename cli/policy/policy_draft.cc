#include "cli/policy/policy_draft.h"

#include <array>
#include <map>
#include <set>

#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/policy/denials.h"
#include "lib/policy/fixes.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/policy_entry.h"

namespace safehouse {
namespace {

// So many refusals in one folder mean that the work is on the folder.
constexpr size_t kFilesThatStandForTheirFolder = 8;
constexpr std::string_view kSensitiveReason =
    "exposes secrets, or code that runs outside the sandbox";

// Folders that hold many unrelated things, so that no work is on the whole of one.
bool IsSharedFolder(std::string_view path, std::string_view home) {
  constexpr std::array<std::string_view, 12> kInHome{".cache",
                                                     ".config",
                                                     ".local",
                                                     ".local/share",
                                                     ".local/state",
                                                     "Desktop",
                                                     "Library",
                                                     "Documents",
                                                     "Downloads",
                                                     "Library/Caches",
                                                     "Library/Preferences",
                                                     "Library/Application Support"};
  return IsWithin(path, home) ? Contains(kInHome, RelativeTo(path, home))
                              : PathComponents(path).size() < 3;
}

class PolicyDrafter {
 public:
  explicit PolicyDrafter(const v1::Policy& policy) : policy_(policy), evaluator_(policy) {}

  void Add(const v1::Denial& denial) {
    if (denial.reported_change() || denial.trial() || IsViewRead(denial)) return;
    if (denial.fix() == kRepositoryFix) {
      draft_.whole_repository = true;
      return;
    }
    if (!denial.feature().empty() && denial.fix().starts_with("safehouse allow ")) {
      Propose(denial);
      if (!denial.sensitive()) return;
    }
    const bool is_file = denial.target().starts_with('/');
    const std::string reason = is_file ? AddFile(denial) : AddHost(denial);
    if (!reason.empty() && withheld_.emplace(denial.operation(), denial.target()).second) {
      draft_.withheld.push_back(
          {std::string(OperationName(denial.operation())),
           is_file ? AbbreviateHome(denial.target(), policy_.home()) : denial.target(), reason});
    }
  }

  PolicyDraft Finish() {
    Generalise(write_, v1::ACCESS_WRITE);
    Generalise(read_, v1::ACCESS_READ);
    std::erase_if(read_, [&](const std::string& path) {
      return write_.contains(path) || HasAncestorIn(write_, path);
    });
    draft_.read = Entries(read_);
    draft_.write = Entries(write_);
    draft_.sockets = Entries(sockets_);
    draft_.hosts.assign(hosts_.begin(), hosts_.end());
    return draft_;
  }

 private:
  using Paths = std::set<std::string, std::less<>>;

  static bool HasAncestorIn(const Paths& paths, std::string_view path) {
    while (path != "/") {
      path = ParentOf(path);
      if (paths.contains(path)) return true;
    }
    return false;
  }

  void Propose(const v1::Denial& denial) {
    auto& features = draft_.features;
    if (std::ranges::count(features, denial.feature(), &PolicyDraft::Proposal::feature) == 0) {
      features.push_back({denial.feature(), denial.cost()});
    }
    // The session chose what to try, so a draft never opens a secret or a way out by itself.
    std::ranges::find(features, denial.feature(), &PolicyDraft::Proposal::feature)->sensitive |=
        denial.sensitive() || denial.operation() == v1::OPERATION_CONNECT ||
        denial.operation() == v1::OPERATION_SIGNAL;
  }

  // Empty if `path` may be suggested.
  std::string ReasonToWithhold(const std::string& path, v1::Access access) const {
    if (IsSensitive(evaluator_, path)) return std::string(kSensitiveReason);
    const Verdict verdict = evaluator_.Decide(access, path);
    if (!verdict.allowed && verdict.rule != nullptr) {
      return "closed by " + DescribeVerdict(verdict, policy_.home());
    }
    if (IsSharedFolder(path, policy_.home()) &&
        (IsWithin(path, policy_.home()) || ParentOf(path) == "/")) {
      return "holds much besides; grant the part that the work needs";
    }
    const auto entry = PolicyEntryFor(path, policy_.home(), policy_.workdir());
    return entry ? "" : "a policy file cannot name it literally";
  }

  std::string AddFile(const v1::Denial& denial) {
    if (denial.sensitive()) return std::string(kSensitiveReason);
    const v1::Access access = AccessFor(denial.operation());
    if (std::string reason = ReasonToWithhold(denial.target(), access); !reason.empty())
      return reason;
    if (!denial.fix().starts_with("safehouse allow "))
      return Cat(denial.rule(), "; ", denial.fix());
    const PathGrant grant = GrantThatSuffices(evaluator_, access, denial.target());
    (grant.access == v1::ACCESS_WRITE  ? write_
     : grant.access == v1::ACCESS_READ ? read_
                                       : sockets_)
        .insert(grant.path);
    if (grant.is_folder || denial.action() == "mkdir") new_directories_.insert(grant.path);
    return "";
  }

  std::string AddHost(const v1::Denial& denial) {
    if (denial.sensitive()) return std::string(kSensitiveReason);
    const Result<v1::HostRule> rule = ParseHostRule(denial.target());
    const bool is_unlisted = denial.operation() == v1::OPERATION_CONNECT &&
                             denial.rule().starts_with("not on the allowlist");
    if (!is_unlisted || !rule || rule->host().starts_with('*')) return denial.rule();
    hosts_.insert(HostRuleTarget(*rule));
    return "";
  }

  void Generalise(Paths& paths, v1::Access access) const {
    std::map<std::string, size_t> refusals_in;
    for (const std::string& path : paths) ++refusals_in[std::string(ParentOf(path))];
    for (const auto& [folder, count] : refusals_in) {
      if (count >= kFilesThatStandForTheirFolder && !IsSharedFolder(folder, policy_.home()) &&
          !IsWithin(policy_.workdir().empty() ? "/" : policy_.workdir(), folder) &&
          ReasonToWithhold(folder, access).empty()) {
        paths.insert(folder);
      }
    }
    std::erase_if(paths, [&](const std::string& path) { return HasAncestorIn(paths, path); });
  }

  Strings Entries(const Paths& paths) const {
    Strings entries;
    for (const std::string& path : paths) {
      entries.push_back(*PolicyEntryFor(path, policy_.home(), policy_.workdir()) +
                        (new_directories_.contains(path) ? "/" : ""));
    }
    return entries;
  }

  const v1::Policy& policy_;
  Evaluator evaluator_;
  Paths read_, write_, sockets_, hosts_, new_directories_;
  std::set<std::pair<v1::Operation, std::string>> withheld_;
  PolicyDraft draft_;
};

std::string DraftList(std::string_view key, const Strings& entries) {
  std::string items;
  for (const std::string& entry : entries) items += Cat("  ", TomlString(entry), ",\n");
  return entries.empty() ? "" : Cat(key, " = [\n", items, "]\n");
}

std::string DraftFeatures(const std::vector<PolicyDraft::Proposal>& features) {
  std::string items;
  for (const PolicyDraft::Proposal& proposal : features) {
    items += Cat(proposal.sensitive ? "  # " : "  ", TomlString(proposal.feature), ",  # ",
                 Printable(proposal.cost), "\n");
  }
  if (items.empty()) return "";
  return Cat("\n# Remove the # before a feature if you accept its cost.\nenable = [\n", items,
             "]\n");
}

std::string DraftTable(std::string_view name, const std::string& lists) {
  return lists.empty() ? "" : Cat("\n[", name, "]\n", lists);
}

}  // namespace

PolicyDraft DraftPolicy(const v1::Policy& policy, const v1::DenialBatch& denials) {
  PolicyDrafter drafter(policy);
  for (const v1::FoldedDenial& folded : denials.denials()) drafter.Add(folded.denial());
  return drafter.Finish();
}

std::string DraftToToml(const PolicyDraft& draft, std::string_view session) {
  const std::string tables =
      DraftFeatures(draft.features) +
      DraftTable("run", draft.whole_repository ? "repo = true\n" : "") +
      DraftTable("files", DraftList("read", draft.read) + DraftList("write", draft.write)) +
      DraftTable("network", DraftList("allow", draft.hosts) + DraftList("sockets", draft.sockets));
  std::string text =
      Cat("# Drafted from the denials of session ", Printable(session), ".\n",
          tables.empty() ? "# There is nothing to grant.\n"
                         : "# The session chose what to try: keep only what the work needs.\n",
          tables, draft.withheld.empty() ? "" : "\n");
  for (const PolicyDraft::Withheld& item : draft.withheld) {
    text += Printable(Cat("# warning: not granted: ", item.operation, " ", item.target, ": ",
                          item.reason)) +
            "\n";
  }
  return text;
}

}  // namespace safehouse
