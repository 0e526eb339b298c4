#include "sandbox/resolve/prepare.h"

#include "lib/base/diagnostics.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/ipc/daemon_client.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "lib/policy/secret_content.h"
#include "lib/policy/windows_drives.h"
#include "sandbox/launch/network/network_launch.h"
#include "sandbox/launch/secrets/codex_key.h"
#include "sandbox/resolve/directory_account.h"
#include "sandbox/resolve/editors.h"
#include "sandbox/resolve/environment.h"
#include "sandbox/resolve/follower.h"
#include "sandbox/resolve/launch_history.h"
#include "sandbox/resolve/link_rules.h"
#include "sandbox/resolve/options/repository_root.h"
#include "sandbox/resolve/options/run_defaults.h"
#include "sandbox/resolve/passes.h"
#include "sandbox/resolve/pnpm_store.h"
#include "sandbox/resolve/repository_search.h"

namespace safehouse {
namespace {

// The workdir's grant outranks the defaults, so `cd ~/.ssh` must not be enough to open it.
Result<> CheckWorkdir(const ResolvedPolicy& resolution) {
  const v1::Policy& policy = resolution.policy();
  const std::string& workdir = policy.workdir();
  if (workdir.empty()) return {};
  const Verdict verdict = resolution.evaluator().Decide(v1::ACCESS_READ, workdir);
  if (!verdict.allowed && verdict.rule != nullptr) {
    return Fail(Cat("the workdir is closed by ", DescribeRule(*verdict.rule, policy.home())),
                IsBuiltIn(verdict.rule->origin()) && !verdict.rule->origin().reason().empty()
                    ? verdict.rule->origin().reason()
                    : "work in another directory, or change that rule");
  }
  for (const v1::FileRule& rule : policy.files()) {
    if (resolution.options().named_workdir || !Denies(rule, v1::ACCESS_READ) ||
        rule.only_if_secret() || rule.layer() >= layer::kWorkdir || !Matches(rule, workdir) ||
        rule.origin().source() == kWindowsDrivesSource) {
      continue;
    }
    return Fail(
        Cat("started in a directory that is closed by ", DescribeRule(rule, policy.home())),
        Cat("cd into a project, or pass --workdir ", ShellQuote(workdir), " if you mean it"));
  }
  return {};
}

void WarnOfWaysOut(ResolutionDraft& draft, const Strings& remote_urls) {
  for (const char* name : {".bashrc", ".zshrc", ".profile"}) {
    if (draft.evaluator().CanWrite(JoinPath(draft.policy().home(), name))) {
      draft.Warn("shell start-up files in HOME are writable, which is a way out of the sandbox",
                 "grant only the folders that the work needs");
    }
  }
  for (const std::string& url : remote_urls) {
    if (WithoutCredentials(url) == url) continue;
    draft.Warn(Cat("the git remote ", WithoutCredentials(url),
                   " has a token in its URL, which the session can read"),
               "take it out with `git remote set-url`, and use a credential helper");
  }
}

// The log files this as routine, because agents start shells that do not need it.
void WarnOfBareShell(ResolutionDraft& draft) {
  const Strings& command = draft.options().command;
  if (command.size() != 1 || isatty(STDIN_FILENO) == 0) return;
  const std::string_view shell = BaseName(command[0]);
  const std::string name = shell == "fish" ? ".config/fish/config.fish" : Cat(".", shell, "rc");
  const std::string path = JoinPath(draft.policy().home(), name);
  if (Contains(Split("bash zsh fish", ' '), shell) && draft.Probe(path).type != 0 &&
      !draft.evaluator().CanRead(path)) {
    draft.Warn(Cat("~/", name, " stays closed, so this shell has none of your aliases"),
               "run with --enable shell-init, if that file exports no token");
  }
}

void WarnOfPolicyAbove(ResolutionDraft& draft, const GitLayout& git) {
  const v1::CompileRequest& request = draft.options().request;
  if (!git.common_directory.empty()) return;  // the workdir is a project of its own
  for (const v1::EnclosingRepository& repository : request.enclosing_repositories()) {
    if (!IsWithin(request.workdir(), repository.root())) continue;
    const std::string file = JoinPath(repository.root(), kProjectPolicyName);
    if (FileType(file) == 0) continue;
    draft.Warn(
        Cat(AbbreviateHome(file, request.home()), " does not apply, since the workdir is below it"),
        repository.root() == RepositoryAbove(draft.options())
            ? "start there, or pass --repo"
            : Cat("start there, or pass --workdir ", ShellQuote(repository.root())));
  }
}

Result<> ResolveNetwork(ResolutionDraft& draft) {
  const int rules = draft.policy().files_size();
  const std::vector<v1::SecretBinding> secrets = TRY(ChooseSecrets(draft));
  TRY(CompleteNetworkPolicy(draft.mutable_policy(), secrets, draft.options().locations));
  AllowEditors(draft);
  OfferKeyToCodex(draft.options().command, draft.mutable_policy());
  if (draft.policy().files_size() != rules) draft.Reindex();
  return {};
}

Result<> ResolveEnvironment(ResolutionDraft& draft) {
  draft.mutable_environment() = TRY(BuildEnvironment(draft.options(), draft.evaluator()));
  if (const auto withheld = WithheldVariables(draft.policy(), draft.environment());
      !withheld.empty()) {
    draft.Warn(
        Cat("not passing ", Join(withheld, ", "), ", since ",
            withheld.size() == 1 ? "it holds" : "each holds", " a credential"),
        Cat("use --secret, which keeps the value outside, or --env-pass ", Join(withheld, ",")));
  }
  // The policy goes on record, and these values may be secrets.
  for (auto& entry : *draft.mutable_policy().mutable_environment()->mutable_set()) {
    const std::string assignment = Cat(entry.first, "=", entry.second);
    if (RedactArguments({assignment})[0] != assignment) entry.second = "<redacted>";
  }
  return {};
}

// A session makes worktrees in other folders. It has no reason to turn its own into one.
GitLayout BelievedGitLayout(const LaunchOptions& options) {
  const std::string& workdir = options.request.workdir();
  GitLayout git = FindGitLayout(workdir);
  if (!git.has_pointer_file || git.common_directory.empty() ||
      IsWithin(git.common_directory, workdir) ||
      !ChangedWhileGranted(options.locations.state_directory, workdir, JoinPath(workdir, ".git"))) {
    return git;
  }
  return {.has_pointer_file = true,
          .unconfirmed_directory = git.common_directory,
          .may_be_forged = true};
}

Result<CompiledPolicy> Compile(LaunchOptions& options, std::function<void()> meanwhile) {
  constexpr std::string_view kMethod = "safehouse.v1.Compiler/Compile";
  DaemonClient daemon = TRY(DaemonClient::Connect(options.locations));
  daemon.Meanwhile(std::move(meanwhile));
  CompiledPolicy compiled;
  TRY(daemon.CallInto(kMethod, options.request, *compiled));
  if (compiled->wants_repositories() &&
      TRY(ReportRepositoriesInReach(compiled->policy(), options))) {
    TRY(daemon.CallInto(kMethod, options.request, *compiled));
  }
  return compiled;
}

}  // namespace

Result<ResolvedPolicy> PreparePolicy(LaunchOptions options, std::function<void()> meanwhile) {
  GitLayout git;
  Strings remote_urls;
  Strings siblings;
  CompiledPolicy compiled = TRY(CompileWithDefaults(options, [&](LaunchOptions& chosen) {
    v1::CompileRequest& request = chosen.request;
    git = request.workdir().empty() ? GitLayout() : BelievedGitLayout(chosen);
    remote_urls = RemoteUrls(git);
    request.clear_remote_urls();
    for (const std::string& url : remote_urls) request.add_remote_urls(WithoutCredentials(url));
    request.set_git_directory(git.common_directory);
    request.set_remotes_may_be_planted(
        !remote_urls.empty() &&
        WasEverWritable(chosen.locations.state_directory, git.common_directory));
    request.clear_submodule_urls();
    for (const std::string& url : SubmoduleUrls(request.workdir(), remote_urls))
      request.add_submodule_urls(WithoutCredentials(url));
    // A worktree that holds HOME is a dotfiles repository, and no project.
    siblings = WorktreesOf(git);
    std::erase_if(siblings, [&](const std::string& worktree) {
      return IsWithin(worktree, request.workdir()) || IsWithin(request.home(), worktree);
    });
    request.clear_enclosing_repositories();
    ReportEnclosingRepositories(siblings, request);
    return Compile(chosen, std::exchange(meanwhile, {}));
  }));
  const Strings approved(compiled->approved_remotes().begin(), compiled->approved_remotes().end());
  ResolutionDraft draft(std::move(options), std::move(compiled));
  if (const std::string file = McpServersPolicy(draft.options()); !file.empty()) {
    draft.mutable_policy().set_grants_file(file);
    draft.mutable_policy().mutable_network()->set_grants_file(file);
  }

  TRY(RefuseLinksInCaches(draft));

  // 1. The rules that only the client can make.
  KeepHomeClosed(draft);
  TRY(ResolveWindowsDrives(draft));
  ResolveGit(draft, git, siblings);
  LockGitGuards(draft);
  TRY(ResolveNetwork(draft));
  TRY(ResolveSelf(draft));
  // 2. Links, so that every rule so far has a twin where the kernel will judge it.
  const UnfollowedLinks unfollowed = ResolveLinks(draft);
  TRY(RefuseLockedGrants(draft));
  ResolveTrial(draft);
  Follower follower(draft);
  SurveySettingsFolders(follower);
  FollowDotfileLinks(follower);
  FollowSettings(follower);
  WarnOfUnfollowedLinks(draft, unfollowed);
  AllowRenamedRemotes(draft, approved);
  KeepHomeClosed(draft);  // /tmp may have been a link
  // 3. The command and what it needs, which is found through its environment.
  TRY(ResolveEnvironment(draft));
  SettlePnpmStore(draft);
  FollowVariables(follower);
  if (draft.options().request.for_launch()) {
    follower.memory().Save();
    LookUpDirectoryAccount(draft.options().locations.state_directory);
  }
  ResolveCommand(draft);
  ResolvePrivateTrees(draft);
  // 4. Secrets, which are looked for wherever any of the above grants something.
  ResolveSecrets(draft);
  // 5. Checks, which change no rule.
  TRY(CheckWorkdir(draft));
  WarnOfWaysOut(draft, remote_urls);
  WarnOfBareShell(draft);
  WarnOfPolicyAbove(draft, git);
  return draft.Finish();
}

ResolvedPolicy OnCopy(ResolvedPolicy resolution, const v1::CopyInfo& info) {
  ResolutionDraft draft(std::move(resolution));
  ResolveCopy(draft, info);
  draft.ForgetProbes();
  // The copy may hold programs and secrets that the project does not.
  ResolveCommand(draft);
  if (!draft.options().copy.value_or("").empty()) ResolveSecrets(draft);
  return draft.Finish();
}

ResolvedPolicy WithSessionFolder(ResolvedPolicy resolution, const SessionFolder& folder) {
  ResolutionDraft draft(std::move(resolution));
  ResolveSessionFolder(draft, folder);
  draft.ForgetProbes();
  return draft.Finish();
}

void PrintWarnings(const ResolvedPolicy& resolution) {
  for (const v1::Notice& warning : resolution.warnings())
    PrintWarning(warning.text(), warning.fix());
}

}  // namespace safehouse
