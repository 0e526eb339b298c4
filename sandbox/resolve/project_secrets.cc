#include "sandbox/resolve/project_secrets.h"

#include <map>
#include <set>

#include "lib/base/git_formats.h"
#include "lib/base/path_resolution.h"
#include "lib/base/quoting.h"
#include "lib/policy/features.h"
#include "lib/policy/layers.h"
#include "lib/policy/secret_content.h"
#include "sandbox/read_only_helper.h"

namespace safehouse {
namespace {

constexpr std::string_view kExemptionSource = "builtin:not-a-secret";
constexpr size_t kMaxAskedOneByOne = 100;
constexpr std::string_view kSystemPath =
    "/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin:/run/current-system/sw/bin";

// The nearest folder with a `.git`, no higher than where the file's rule starts.
std::string RepositoryOf(const SuspectFile& file, const Redirects& redirects, CachedHost& host) {
  for (std::string_view folder = ParentOf(file.path);
       IsWithin(folder, file.rule->path()) && folder != "/"; folder = ParentOf(folder)) {
    if (host(HostPath(redirects, JoinPath(folder, ".git"))).type != 0) return std::string(folder);
  }
  return {};
}

// Git is shown the repository's own data and never the files, so whatever a session has done to
// that data, git can print a file's bytes only if they were in there already.
void ClearCommittedIn(const std::string& repository, const v1::Policy& policy,
                      const Redirects& redirects, std::vector<SuspectFile*> files) {
  const std::string git_directory = HostPath(redirects, JoinPath(repository, ".git"));
  const auto git = FindProgram("git", kSystemPath);
  if (!git || FileType(git_directory) == S_IFLNK) return;
  Strings readable{git_directory};
  for (const std::string& shared : policy.git_directories()) {
    readable.push_back(HostPath(redirects, shared));
  }
  const auto ask = [&](Strings arguments, std::string input) {
    arguments.insert(arguments.begin(), *git);
    const Environment environment{
        {"GIT_DIR", git_directory}, {"GIT_CONFIG_NOSYSTEM", "1"}, {"GIT_NO_LAZY_FETCH", "1"}};
    return RunReadOnly({.arguments = arguments, .environment = environment, .directory = "/"},
                       readable, {.input = std::move(input), .timeout_seconds = 5});
  };
  // Git reads its trees afresh for each name, so with many it is quicker to list them once.
  const auto listing = files.size() > kMaxAskedOneByOne
                           ? ask({"ls-tree", "-rz", "--name-only", "--full-tree", "HEAD"}, "")
                           : Fail("not asked");
  if (listing) {
    const auto names = Split(listing->out, '\0');
    const std::set<std::string_view> tracked(names.begin(), names.end());
    std::erase_if(
        files, [&](auto* file) { return !tracked.contains(RelativeTo(file->path, repository)); });
  }
  std::string wanted;
  for (const SuspectFile* file : files)
    wanted += Cat("HEAD:", RelativeTo(file->path, repository), "\n");
  if (files.empty()) return;
  const auto result = ask({"cat-file", "--batch"}, wanted);
  if (!result) return;
  std::string_view output = result->out;
  for (SuspectFile* file : files) {
    const std::optional<std::string_view> committed = TakeGitBlob(output);
    const Result<std::string> present =
        committed ? ReadFile(HostPath(redirects, file->path)) : Fail("not committed");
    if (present && *present == *committed) file->is_secret = false;
  }
}

}  // namespace

bool IsProjectSecretRule(const v1::FileRule& rule) {
  return rule.effect() == v1::FileRule::DENY && IsBuiltIn(rule.origin()) &&
         rule.origin().lifted_by() == NameOf(Feature::kProjectSecrets);
}

bool IsExempted(const Verdict& verdict) {
  return verdict.allowed && verdict.rule->origin().source() == kExemptionSource;
}

std::optional<SuspectFile> ExamineFile(const Evaluator& evaluator, const Redirects& redirects,
                                       const std::string& path, mode_t type) {
  const Verdict verdict = evaluator.Decide(v1::ACCESS_READ, path);
  if (IsExempted(verdict)) {
    for (const v1::FileRule* rule : evaluator.rules()) {
      if (!IsProjectSecretRule(*rule) || rule->pattern().empty() || !Matches(*rule, path)) continue;
      const bool holds =
          !rule->only_if_secret() || FileHoldsSecret(AT_FDCWD, HostPath(redirects, path));
      return SuspectFile{path, rule, type != S_IFDIR && holds};
    }
  }
  if (!verdict.allowed) {
    if (verdict.rule == nullptr || !IsProjectSecretRule(*verdict.rule)) return std::nullopt;
    // A directory called .env is a virtual environment.
    return SuspectFile{path, verdict.rule, type != S_IFDIR};
  }
  const v1::FileRule* rule = type == S_IFREG ? evaluator.FindContentRule(path) : nullptr;
  if (rule == nullptr || !FileHoldsSecret(AT_FDCWD, HostPath(redirects, path))) return std::nullopt;
  return SuspectFile{path, rule, true};
}

void ClearCommittedFiles(const v1::Policy& policy, const Redirects& redirects,
                         std::vector<SuspectFile>& files) {
  std::map<std::string, std::vector<SuspectFile*>> by_repository;
  CachedHost host;
  for (SuspectFile& file : files) {
    if (file.is_secret && IsProjectSecretRule(*file.rule) && !HasControlCharacter(file.path)) {
      by_repository[RepositoryOf(file, redirects, host)].push_back(&file);
    }
  }
  by_repository.erase("");
  for (const auto& [repository, members] : by_repository) {
    ClearCommittedIn(repository, policy, redirects, members);
  }
}

std::optional<v1::FileRule> RuleForFile(const Evaluator& evaluator, const SuspectFile& file,
                                        uint32_t revision) {
  const uint32_t rank = std::min(layer::kWorkdir + revision, layer::kTeamDefaults - 1);
  if (file.is_secret) {
    v1::FileRule rule = MakeRule(v1::FileRule::DENY, file.rule->access(), file.path,
                                 std::max(rank, file.rule->layer()), file.rule->origin());
    rule.set_locked(file.rule->locked());
    return rule;
  }
  // An exemption gives back what the folder's own grant gives, and no more.
  const std::string_view folder = ParentOf(file.path);
  if (!evaluator.CanRead(folder)) return std::nullopt;
  v1::FileRule rule =
      MakeRule(v1::FileRule::ALLOW, evaluator.CanWrite(folder) ? kGrantWrite : kGrantRead,
               file.path, rank, MakeOrigin(kExemptionSource, "Committed, or a directory"));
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

}  // namespace safehouse
