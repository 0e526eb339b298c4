#include "sandbox/resolve/temporary_rules.h"

#include "lib/policy/agent_rules.h"
#include "lib/policy/features.h"
#include "lib/policy/layers.h"

namespace safehouse {
namespace {

constexpr std::string_view kTmpdirSource = "builtin:TMPDIR";

void ShowHostFolder(v1::FileRule& tree, std::string_view path) {
  if (!IsStrictlyWithin(path, tree.path())) return;
  const std::string folder(PathComponents(RelativeTo(path, tree.path())).front());
  if (!Contains(tree.except(), folder)) tree.add_except(folder);
}

// Returns false if a rule names the tree itself, and so means the host's.
bool CarveOutHostFolders(ResolvedPolicy& resolution, v1::FileRule& tree) {
  const v1::Policy& policy = resolution.policy();
  for (const v1::FileRule& other : policy.files()) {
    if (&other == &tree || other.effect() != v1::FileRule::ALLOW ||
        !IsWithin(other.path(), tree.path())) {
      continue;
    }
    if (other.path() == tree.path() && other.pattern().empty()) return false;
    if (!resolution.LacksFolder(other.path()) && resolution.Probe(other.path()).type != 0) {
      ShowHostFolder(tree, other.path());
    }
  }
  for (const std::string& match : resolution.matches) ShowHostFolder(tree, match);
  ShowHostFolder(tree, policy.home());
  ShowHostFolder(tree, RealPath(".").value_or(""));
  return true;
}

// A TMPDIR that the session could not otherwise use becomes one more private tree.
void ProvideTmpdir(ResolvedPolicy& resolution) {
  const auto variable = resolution.environment.find("TMPDIR");
  if (variable == resolution.environment.end() || !variable->second.starts_with('/')) return;
  const ResolvedPath tmpdir = resolution.Resolve(variable->second);
  const Verdict verdict = resolution.evaluator().Decide(v1::ACCESS_WRITE, tmpdir.path);
  if (verdict.allowed && (verdict.rule->path() == tmpdir.path ||
                          !IsPrivateTreeRule(resolution.policy(), *verdict.rule))) {
    return;
  }
  const auto& rules = resolution.policy().files();
  const bool holds_rules = std::any_of(rules.begin(), rules.end(), [&](const v1::FileRule& rule) {
    return IsWithin(rule.path(), tmpdir.path);
  });
  if (tmpdir.type != S_IFDIR || holds_rules || (!verdict.allowed && verdict.rule != nullptr) ||
      GrantsOnHost(resolution.evaluator(), v1::ACCESS_READ, tmpdir.path)) {
    variable->second = "/tmp";
    return;
  }
  resolution.KeepLinks(tmpdir);
  resolution.Add(MakeRule(v1::FileRule::ALLOW, kGrantWrite, tmpdir.path, layer::kBase,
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

void KeepHomeClosed(ResolvedPolicy& resolution) {
  const std::string& home = resolution.policy().home();
  for (int i = 0; i < resolution.policy().files_size(); ++i) {
    const v1::FileRule& rule = resolution.policy().files(i);
    if (rule.effect() == v1::FileRule::ALLOW && rule.layer() < layer::kWorkdir &&
        rule.path() != "/" && IsStrictlyWithin(home, rule.path()) && IsBuiltIn(rule.origin()) &&
        Matches(rule, home)) {
      resolution.Amend().mutable_files(i)->add_except(std::string(RelativeTo(home, rule.path())));
    }
  }
}

void ResolvePrivateTrees(ResolvedPolicy& resolution) {
  if (resolution.policy().platform() != v1::PLATFORM_LINUX) return;
  v1::Policy& policy = resolution.Amend();
  for (int i = policy.files_size() - 1; i >= 0; --i) {
    v1::FileRule& rule = *policy.mutable_files(i);
    if (IsPrivateTreeRule(policy, rule) && !CarveOutHostFolders(resolution, rule)) {
      resolution.Edit().mutable_files()->DeleteSubrange(i, 1);
    }
  }
  ProvideTmpdir(resolution);
}

}  // namespace safehouse
