#include "sandbox/resolve/temporary_rules.h"

#include "lib/policy/agent_rules.h"
#include "lib/policy/features.h"
#include "lib/policy/layers.h"
#include "sandbox/resolve/installed_tools.h"
#include "sandbox/resolve/passes.h"
#include "sandbox/resolve/self_rules.h"

namespace safehouse {
namespace {

constexpr std::string_view kTmpdirSource = "builtin:TMPDIR";

void ShowHostFolder(v1::FileRule& tree, std::string_view path) {
  if (!IsStrictlyWithin(path, tree.path())) return;
  const std::string folder(PathComponents(RelativeTo(path, tree.path())).front());
  if (!Contains(tree.except(), folder)) tree.add_except(folder);
}

// Returns false if a rule names the tree itself, and so means the host's.
bool CarveOutHostFolders(ResolutionDraft& draft, std::string_view here, v1::FileRule& tree) {
  const v1::Policy& policy = draft.policy();
  for (const v1::FileRule& other : policy.files()) {
    if (&other == &tree || other.effect() != v1::FileRule::ALLOW ||
        !IsWithin(other.path(), tree.path())) {
      continue;
    }
    if (other.path() == tree.path() && other.pattern().empty()) return false;
    if (!draft.LacksFolder(other.path()) && draft.Probe(other.path()).type != 0) {
      ShowHostFolder(tree, other.path());
    }
  }
  for (const std::string& match : draft.matches()) ShowHostFolder(tree, match);
  ShowHostFolder(tree, policy.home());
  ShowHostFolder(tree, here);
  return true;
}

// A tree for a tool that this machine lacks would be one more mount for nothing.
bool IsForMissingTool(const ResolutionDraft& draft, const v1::FileRule& tree,
                      InstalledTools& tools) {
  return !tree.used_by().empty() && draft.Followed(tree.path()).type == 0 && !tools.Uses(tree);
}

// A TMPDIR that the session could not otherwise use becomes one more private tree.
void ProvideTmpdir(ResolutionDraft& draft) {
  const auto variable = draft.mutable_environment().find("TMPDIR");
  if (variable == draft.mutable_environment().end() || !variable->second.starts_with('/')) return;
  const ResolvedPath tmpdir = draft.Resolve(variable->second);
  const Verdict verdict = draft.evaluator().Decide(v1::ACCESS_WRITE, tmpdir.path);
  if (verdict.allowed &&
      (verdict.rule->path() == tmpdir.path || !IsPrivateTreeRule(draft.policy(), *verdict.rule))) {
    return;
  }
  const auto& rules = draft.policy().files();
  const bool holds_rules = std::any_of(rules.begin(), rules.end(), [&](const v1::FileRule& rule) {
    return IsWithin(rule.path(), tmpdir.path);
  });
  if (tmpdir.type != S_IFDIR || holds_rules || (!verdict.allowed && verdict.rule != nullptr) ||
      GrantsOnHost(draft.evaluator(), v1::ACCESS_READ, tmpdir.path)) {
    variable->second = "/tmp";
    return;
  }
  draft.KeepLinks(tmpdir);
  draft.Add(MakeRule(v1::FileRule::ALLOW, kGrantWrite, tmpdir.path, layer::kBase,
                     MakeOrigin(kTmpdirSource, "Temporary files, private to the session")));
}

}  // namespace

bool IsPrivateTreeRule(const v1::Policy& policy, const v1::FileRule& rule) {
  if (policy.platform() != v1::PLATFORM_LINUX) return false;
  if (Allows(rule, kAccessPrivate)) return true;
  if (rule.layer() != layer::kBase || !IsBuiltIn(rule.origin()) ||
      !Allows(rule, v1::ACCESS_WRITE) || !rule.pattern().empty()) {
    return false;
  }
  if (rule.path() == "/dev/shm" || rule.origin().source() == kTmpdirSource) return true;
  // A twin stands for the same tree, where /var/tmp is a link.
  const bool is_tmp = rule.path() == "/tmp" || rule.path() == "/var/tmp" ||
                      (rule.via_link() && rule.origin().source() == "builtin:base/system.toml");
  return is_tmp && !HasFeature(policy, Feature::kHostTmp);
}

bool GrantsOnHost(const Evaluator& evaluator, v1::Access access, std::string_view path) {
  const Verdict verdict = evaluator.Decide(access, path);
  return verdict.allowed && !IsPrivateTreeRule(evaluator.policy(), *verdict.rule);
}

void KeepHomeClosed(ResolutionDraft& draft) {
  const std::string& home = draft.policy().home();
  for (int i = 0; i < draft.policy().files_size(); ++i) {
    const v1::FileRule& rule = draft.policy().files(i);
    if (rule.effect() == v1::FileRule::ALLOW && rule.layer() < layer::kWorkdir &&
        rule.path() != "/" && IsStrictlyWithin(home, rule.path()) && IsBuiltIn(rule.origin()) &&
        Matches(rule, home)) {
      draft.mutable_policy().mutable_files(i)->add_except(
          std::string(RelativeTo(home, rule.path())));
    }
  }
}

void ResolvePrivateTrees(ResolutionDraft& draft) {
  if (draft.policy().platform() != v1::PLATFORM_LINUX) return;
  v1::Policy& policy = draft.mutable_policy();
  const int count = policy.files_size();
  const std::string here = RealPath(".").value_or("");
  InstalledTools tools(draft.search_path());
  for (int i = count - 1; i >= 0; --i) {
    v1::FileRule& rule = *policy.mutable_files(i);
    if (IsPrivateTreeRule(policy, rule) &&
        (IsForMissingTool(draft, rule, tools) || !CarveOutHostFolders(draft, here, rule))) {
      policy.mutable_files()->DeleteSubrange(i, 1);
    }
  }
  if (policy.files_size() != count) draft.Reindex();
  ProvideTmpdir(draft);
}

void ResolveSessionFolder(ResolutionDraft& draft, const SessionFolder& folder) {
  v1::Policy& policy = draft.mutable_policy();
  for (int i = policy.files_size() - 1; i >= 0; --i) {
    // Shared memory has nowhere else to go.
    if (IsPrivateTreeRule(policy, policy.files(i)) && policy.files(i).path() != "/dev/shm") {
      policy.mutable_files()->DeleteSubrange(i, 1);
    }
  }
  draft.Reindex();
  const v1::Origin origin = MakeOrigin(kSelfSource, "Each session has a folder of its own");
  draft.Add(MakeRule(v1::FileRule::ALLOW, kGrantWrite, folder.temporary, layer::kBase, origin));
  draft.Add(
      MakeRule(v1::FileRule::ALLOW, kGrantRead | kGrantConnect, folder.info, layer::kBase, origin));
  v1::FileRule others =
      MakeRule(v1::FileRule::DENY, kDenyAll, ParentOf(folder.path), layer::kLocked, origin);
  others.set_pattern(Cat(SessionFolder::kPrefix, "*"));
  others.add_except(std::string(BaseName(folder.path)));
  v1::FileRule info = MakeRule(v1::FileRule::DENY, kDenyWrite, folder.info, layer::kLocked, origin);
  for (v1::FileRule* rule : {&others, &info}) {
    rule->set_locked(true);
    draft.Add(*rule);
  }
  for (const char* variable : {"TMP", "TEMP"}) draft.mutable_environment().erase(variable);
  draft.mutable_environment()["TMPDIR"] = folder.temporary;
}

}  // namespace safehouse
