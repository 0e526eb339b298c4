#include "sandbox/launch/launch.h"

#include "lib/base/diagnostics.h"
#include "lib/base/paths.h"
#include "lib/base/platform.h"
#include "lib/ipc/handover.h"
#include "lib/policy/rules.h"
#include "lib/policy/secret_content.h"
#include "lib/policy/team_locks.h"
#include "sandbox/launch/git_environment.h"
#include "sandbox/launch/git_stand_ins.h"
#include "sandbox/launch/inherited.h"
#include "sandbox/launch/inside_tools.h"

namespace safehouse {
namespace {

constexpr std::string_view kCopyLockName = "copy-lock";

void SayOnceWhatIsLost(const Launch& launch, const Strings& lost) {
  const std::string marker = Cat(launch.resolution.options().locations.state_directory, "/told-",
                                 StableDigest(Join(lost, ",")));
  if (lost.empty() || !OpenFile(marker, O_WRONLY | O_CREAT | O_EXCL)) return;
  PrintWarning(Cat("files outside the grants stay closed, but this machine lacks: ",
                   Join(lost, ", "), " (said once)"),
               "`safehouse doctor` says what that means and how to mend it");
}

// A copy is its own undo.
Strings UndoRoots(const ResolvedPolicy& resolution) {
  const v1::Policy& policy = resolution.policy();
  if (!policy.undo().enabled()) return {};
  Strings wanted;
  if (!resolution.options().copy) {
    wanted.assign(policy.git_directories().begin(), policy.git_directories().end());
    if (!policy.workdir().empty()) wanted.push_back(policy.workdir());
  }
  for (const v1::PathOption& added : resolution.options().request.paths()) {
    const bool is_copied = resolution.options().copy && (IsWithin(added.path(), policy.workdir()) ||
                                                         IsWithin(policy.workdir(), added.path()));
    if (added.kind() == v1::PathOption::WRITE && !is_copied) wanted.push_back(added.path());
  }
  std::ranges::sort(wanted);
  Strings roots;
  for (const std::string& path : wanted) {
    if (std::ranges::none_of(roots, [&](const auto& root) { return IsWithin(path, root); })) {
      roots.push_back(path);
    }
  }
  return roots;
}

void DescribeWhatIsInForce(const ResolvedPolicy& resolution, v1::SessionStarted& session) {
  const v1::Policy& policy = resolution.policy();
  for (const v1::Module& module : policy.modules()) {
    if (module.kind() == "feature") session.add_features(module.name());
  }
  for (const v1::SecretBinding& secret : policy.network().secrets())
    session.add_secrets(secret.name());
  *session.mutable_teams() = policy.teams();
  for (v1::TeamException exception : policy.exceptions()) {
    exception.clear_files();
    exception.clear_hosts();
    *session.add_exceptions() = std::move(exception);
  }
  // The warden adds the rest, while we are busy.
  if (policy.git_directories().empty() || FileType(JoinPath(policy.workdir(), ".git")) == 0) return;
  const auto& remotes = resolution.options().request.remote_urls();
  session.mutable_repository()->set_remote(remotes.empty() ? "" : remotes[0]);
}

}  // namespace

Result<> WriteInfoFile(int directory, std::string_view name, std::string_view content) {
  const UniqueFd file(
      openat(directory, std::string(name).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return FailWithErrno("cannot create the session's file", name);
  return WriteAll(file.get(), content);
}

Guarantees AllGuarantees() {
  Guarantees all;
  for (const GuaranteeInfo& info : kGuarantees) all.push_back({std::string(info.name), true});
  return all;
}

void Withdraw(Guarantees& all, Guarantee lost, const Gap& gap) {
  all.at(static_cast<size_t>(lost)) = {std::string(NameOf(lost)), false, gap.what, gap.fix,
                                       gap.waived};
}

Result<> CheckRequirements(const v1::Policy& policy, const Guarantees& guarantees) {
  for (const GuaranteeStatus& guarantee : guarantees) {
    for (const v1::Requirement& requirement : policy.requirements()) {
      if (guarantee.holds || requirement.guarantee() != guarantee.name) continue;
      return Failure({Cat(DescribeOrigin(requirement.origin(), policy.home()), " requires `",
                          guarantee.name, "`, but ", guarantee.gap),
                      guarantee.fix, requirement.origin().team().empty() ? 0 : kRefusedByTeam});
    }
  }
  return {};
}

Result<> CheckGuarantees(const Launch& launch, const Guarantees& guarantees) {
  TRY(CheckRequirements(launch.resolution.policy(), guarantees));
  Strings lost;
  for (const GuaranteeStatus& guarantee : guarantees) {
    if (!guarantee.holds && !guarantee.waived) lost.push_back(guarantee.name);
  }
  SayOnceWhatIsLost(launch, lost);
  return {};
}

void DescribeSession(const Launch& launch, const Guarantees& guarantees, v1::WardenSetup& setup) {
  const ResolvedPolicy& resolution = launch.resolution;
  setup.set_state_directory(resolution.options().locations.state_directory);
  *setup.mutable_redirects() = resolution.redirects();
  setup.set_terminal(TerminalPath());
  setup.set_has_desktop(HasDesktopBridges(resolution.policy()));
  for (const v1::BrokeredSecret& secret : launch.network.config().secrets()) {
    (*setup.mutable_placeholders())[secret.binding().name()] = secret.placeholder();
  }
  for (std::string& root : UndoRoots(resolution)) setup.add_undo_roots(std::move(root));
  setup.set_cgroup(launch.cgroup);
  setup.set_proxy_port(launch.network.config().proxy_port());
  v1::SessionStarted& session = *setup.mutable_session();
  DescribeWhatIsInForce(resolution, session);
  session.set_has_undo(!setup.undo_roots().empty());
  session.set_id(launch.id);
  session.set_pid(getpid());
  session.set_workdir(resolution.policy().workdir());
  for (std::string& word : RedactArguments(resolution.options().command)) {
    session.add_command(std::move(word));
  }
  for (const GuaranteeStatus& guarantee : guarantees) {
    v1::Guarantee& recorded = *session.add_guarantees();
    recorded.set_name(guarantee.name);
    recorded.set_holds(guarantee.holds);
  }
}

Result<> FillInfoDirectory(Launch& launch, int directory, const std::string& path,
                           std::string_view git_excludes) {
  Environment& environment = launch.environment = launch.resolution.environment();
  TRY(WriteInfoFile(directory, handover::kDenialsFile, ""));
  environment["SAFEHOUSE_SESSION"] = launch.id;
  environment["SAFEHOUSE_DENIALS"] = JoinPath(path, handover::kDenialsFile);
  TRY(launch.network.FillInfoDirectory(directory, path, environment));
  launch.command = launch.resolution.options().command;
  TRY(ProvideInsideTools(launch, directory, path));
  TRY(ProvideGitStandIns(launch, directory, path));
  if (git_excludes.empty()) return {};
  TRY(WriteInfoFile(directory, handover::kGitExcludesFile, git_excludes));
  SetGitOption(environment, "core.excludesFile", JoinPath(path, handover::kGitExcludesFile));
  // Where the warden cannot keep git off a closed file that is tracked, git still adds the rest.
  SetGitOption(environment, "add.ignoreErrors", "true");
  return {};
}

Result<> HandOver(Launch& launch, std::vector<std::pair<std::string, int>> descriptors) {
  const int network = launch.network.warden_end();
  if (network >= 0) descriptors.emplace_back(handover::kNetwork, network);
  descriptors.emplace_back(handover::kInsideListener, launch.inside_listener.get());
  if (launch.copy_lock) descriptors.emplace_back(kCopyLockName, launch.copy_lock.get());
  TRY(launch.warden.HandOver(descriptors));
  return launch.network.StartGateway();
}

}  // namespace safehouse
