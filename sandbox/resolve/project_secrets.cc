#include "sandbox/resolve/project_secrets.h"

#include "lib/base/files.h"
#include "lib/policy/features.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "sandbox/resolve/own_files.h"

namespace safehouse {
namespace {

constexpr std::string_view kExemptionSource = "builtin:not-a-secret";
constexpr std::string_view kSystemFolders =
    "usr etc opt nix proc sys dev run Applications Library System";

}  // namespace

bool IsExempted(const Verdict& verdict) {
  return verdict.allowed && verdict.rule->origin().source() == kExemptionSource;
}

const v1::FileRule* RuleWithASay(const Evaluator& evaluator, const std::string& path) {
  const Verdict verdict = evaluator.Decide(v1::ACCESS_READ, path);
  if (!verdict.allowed) {
    return verdict.rule != nullptr && IsProjectSecretRule(*verdict.rule) ? verdict.rule : nullptr;
  }
  if (!IsExempted(verdict)) return evaluator.FindContentRule(path);
  // The defaults are in order of strictness.
  for (const v1::FileRule* rule : evaluator.rules()) {
    if (!rule->pattern().empty() && IsProjectSecretRule(*rule) && Matches(*rule, path)) return rule;
  }
  return evaluator.FindContentRule(path);
}

std::optional<SuspectFile> ExamineFile(const Evaluator& evaluator, const Redirects& redirects,
                                       const std::string& path, mode_t type) {
  const v1::FileRule* rule = RuleWithASay(evaluator, path);
  if (rule == nullptr) return std::nullopt;
  // A directory called .env is a virtual environment.
  if (!rule->only_if_secret()) return SuspectFile{path, rule, type != S_IFDIR};
  if (type != S_IFREG || !RuleFindsSecret(*rule, AT_FDCWD, HostPath(redirects, path))) {
    return std::nullopt;
  }
  return SuspectFile{path, rule, true};
}

void ClearKnownFiles(const v1::Policy& policy, const Redirects& redirects,
                     std::string_view state_directory, std::vector<SuspectFile>& files) {
  Strings asked;
  for (SuspectFile& file : files) {
    if (!file.is_secret || !IsProjectSecretRule(*file.rule)) continue;
    file.is_secret =
        file.rule->locked() || !IsOwnFile(state_directory, HostPath(redirects, file.path));
    if (file.is_secret) asked.push_back(file.path);
  }
  const auto tracked = CompareWithHead(policy, redirects, asked, state_directory);
  for (SuspectFile& file : files) {
    const auto entry = tracked.find(file.path);
    file.is_tracked = entry != tracked.end() && IsProjectSecretRule(*file.rule);
    if (file.is_tracked && entry->second) file.is_secret = false;
  }
}

v1::FileRule DenyLike(const v1::FileRule& rule, std::string_view path, uint32_t layer) {
  v1::FileRule literal = MakeRule(v1::FileRule::DENY, rule.access(), path, layer, rule.origin());
  literal.set_locked(rule.locked());
  literal.set_view(rule.view());
  literal.set_view_variable(rule.view_variable());
  return literal;
}

std::optional<v1::FileRule> RuleForFile(const Evaluator& evaluator, const SuspectFile& file,
                                        uint32_t revision) {
  const uint32_t rank = std::min(layer::kWorkdir + revision, layer::kTeamDefaults - 1);
  if (file.is_secret) {
    v1::FileRule rule = DenyLike(*file.rule, file.path, std::max(rank, file.rule->layer()));
    // There a view makes the file look absent, and git would commit its deletion.
    if (file.is_tracked && evaluator.policy().platform() == v1::PLATFORM_DARWIN) rule.clear_view();
    return rule;
  }
  // An exemption gives back what the folder's own grant gives, and no more.
  const std::string_view folder = ParentOf(file.path);
  if (!evaluator.CanRead(folder)) return std::nullopt;
  v1::FileRule rule = MakeRule(
      v1::FileRule::ALLOW, evaluator.CanWrite(folder) ? kGrantWrite : kGrantRead, file.path, rank,
      MakeOrigin(kExemptionSource, "Committed, made by a session, or a directory"));
  rule.set_only_itself(true);
  return rule;
}

std::optional<v1::FileRule> RuleForUnsearchable(const Evaluator& evaluator,
                                                const Redirects& redirects,
                                                const std::string& folder) {
  const std::string host = HostPath(redirects, folder);
  struct stat status {};
  if (!evaluator.CanRead(folder) || lstat(host.c_str(), &status) != 0) return std::nullopt;
  // Another's folder in the project matters if a name in it can be guessed and opened.
  const bool can_enter = access(host.c_str(), X_OK) == 0;
  if (status.st_uid != getuid() &&
      !(can_enter && IsStrictlyWithin(folder, evaluator.policy().workdir()))) {
    return std::nullopt;
  }
  const char* reason = can_enter && access(host.c_str(), R_OK) == 0
                           ? "It lies too deep to be searched for secrets: shorten its path"
                           : "Its mode hides what it holds: chmod u+rx it";
  return MakeRule(v1::FileRule::DENY, kDenyAll, folder, layer::kLiveGrants - 1,
                  MakeOrigin("builtin:unsearchable", reason));
}

std::string GitExcludeLine(const v1::Policy& policy, std::string_view path) {
  if (!IsStrictlyWithin(path, policy.workdir())) return {};
  std::string line = "/";
  for (const char letter : RelativeTo(path, policy.workdir())) {
    if (std::string_view("\\*?[ ").find(letter) != std::string_view::npos) line += '\\';
    line += letter == '\n' || letter == '\r' ? '?' : letter;
  }
  return line + "\n";
}

bool IsSecretPattern(const v1::FileRule& rule) {
  return !rule.pattern().empty() &&
         (IsProjectSecretRule(rule) ||
          (rule.locked() && rule.origin().lifted_by() == NameOf(Feature::kProjectSecrets)));
}

bool MayHoldProject(const v1::Policy& policy, const ResolvedPath& granted) {
  const std::string& folder = granted.path;
  if (granted.type != S_IFDIR || !granted.links.empty() || IsWithin(policy.home(), folder) ||
      IsWithin(folder, policy.workdir())) {
    return false;
  }
  const bool in_home = IsWithin(folder, policy.home());
  const std::string_view top =
      PathComponents(in_home ? RelativeTo(folder, policy.home()) : folder)[0];
  const bool is_a_tools =
      in_home ? top.starts_with('.') || top == "Library"
              : ParentOf(folder) == "/" || Contains(Split(kSystemFolders, ' '), top);
  return !is_a_tools || FileType(JoinPath(folder, ".git")) != 0;
}

}  // namespace safehouse
