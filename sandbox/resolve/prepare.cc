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
#include "sandbox/resolve/command_rules.h"
#include "sandbox/resolve/drive_rules.h"
#include "sandbox/resolve/environment.h"
#include "sandbox/resolve/git_remotes.h"
#include "sandbox/resolve/git_rules.h"
#include "sandbox/resolve/link_rules.h"
#include "sandbox/resolve/repository_search.h"
#include "sandbox/resolve/secret_rules.h"
#include "sandbox/resolve/self_rules.h"
#include "sandbox/resolve/team_rules.h"
#include "sandbox/resolve/temporary_rules.h"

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
    if (resolution.options.named_workdir || !Denies(rule, v1::ACCESS_READ) ||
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

void WarnOfWaysOut(ResolvedPolicy& resolution, const Strings& remote_urls) {
  for (const char* name : {".bashrc", ".zshrc", ".profile"}) {
    if (resolution.evaluator().CanWrite(JoinPath(resolution.policy().home(), name))) {
      resolution.Warn(
          "shell start-up files in HOME are writable, which is a way out of the sandbox",
          "grant only the folders that the work needs");
    }
  }
  for (const std::string& url : remote_urls) {
    if (WithoutCredentials(url) == url) continue;
    resolution.Warn(Cat("the git remote ", WithoutCredentials(url),
                        " has a token in its URL, which the session can read"),
                    "take it out with `git remote set-url`, and use a credential helper");
  }
}

void WarnOfPolicyAbove(ResolvedPolicy& resolution, const GitLayout& git) {
  const v1::CompileRequest& request = resolution.options.request;
  if (!git.common_directory.empty()) return;  // the workdir is a project of its own
  for (const v1::EnclosingRepository& repository : request.enclosing_repositories()) {
    if (!IsWithin(request.workdir(), repository.root())) continue;
    const std::string file = JoinPath(repository.root(), kProjectPolicyName);
    if (FileType(file) == 0) continue;
    resolution.Warn(
        Cat(AbbreviateHome(file, request.home()), " does not apply, since the workdir is below it"),
        Cat("start there, or pass --workdir ", ShellQuote(repository.root())));
  }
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
  const std::string workdir = options.request.workdir();
  const GitLayout git = workdir.empty() ? GitLayout() : FindGitLayout(workdir);
  const Strings remote_urls = RemoteUrls(git);
  for (const std::string& url : remote_urls)
    options.request.add_remote_urls(WithoutCredentials(url));
  ReportEnclosingRepositories(git, options.request);

  CompiledPolicy compiled = TRY(Compile(options, std::move(meanwhile)));
  const Strings approved(compiled->approved_remotes().begin(), compiled->approved_remotes().end());
  ResolvedPolicy resolution(std::move(options), std::move(compiled));
  resolution.Amend().set_exact(resolution.options.exact);

  KeepHomeClosed(resolution);
  TRY(ResolveWindowsDrives(resolution));
  ResolveGit(resolution, git);
  LockGitGuards(resolution);
  const auto& secrets = resolution.options.request.secrets();
  TRY(CompleteNetworkPolicy(resolution.Amend(), {secrets.begin(), secrets.end()},
                            resolution.options.locations));
  TRY(ResolveSelf(resolution));
  ResolveLinks(resolution);
  TRY(RefuseLockedGrants(resolution));
  AllowRenamedRemotes(resolution, approved);
  KeepHomeClosed(resolution);  // /tmp may have been a link
  resolution.environment = TRY(BuildEnvironment(resolution.options, resolution.evaluator()));
  ResolveCommand(resolution);
  ResolvePrivateTrees(resolution);
  ResolveSecrets(resolution);
  TRY(CheckWorkdir(resolution));
  WarnOfWaysOut(resolution, remote_urls);
  WarnOfPolicyAbove(resolution, git);
  return resolution;
}

void PrintWarnings(const ResolvedPolicy& resolution) {
  for (const v1::Notice& warning : resolution.warnings) PrintWarning(warning.text(), warning.fix());
}

}  // namespace safehouse
