#include "client/launch/launch.h"

#include "client/cli/output.h"
#include "client/launch/anchor_git.h"
#include "client/launch/anchor_self.h"
#include "common/platform.h"
#include "core/layers.h"
#include "core/rules.h"
#include "core/secret_content.h"
#include "sandbox/git_environment.h"
#include "sandbox/handover.h"

namespace safehouse {
namespace {

constexpr std::string_view kCopyLockName = "copy-lock";
constexpr std::string_view kSessionDirectoryPrefix = "safehouse-session-";

void SayOnceWhatIsLost(const Launch& launch, const Strings& lost) {
  const std::string marker = Cat(launch.anchored.options.locations.state_directory, "/told-",
                                 StableDigest(Join(lost, ",")));
  if (lost.empty() || !OpenFile(marker, O_WRONLY | O_CREAT | O_EXCL)) return;
  PrintWarning(Cat("files outside the grants stay closed, but this machine lacks: ",
                   Join(lost, ", "), " (said once)"),
               "`safehouse doctor` says what that means and how to mend it");
}

bool IsInUse(const v1::FileRule& rule, std::string_view search_path) {
  return rule.used_by().empty() ||
         std::any_of(rule.used_by().begin(), rule.used_by().end(), [&](const std::string& tool) {
           return FindProgram(tool, search_path).has_value();
         });
}

Result<> WriteInfoFile(int directory, std::string_view name, std::string_view content) {
  const UniqueFd file(
      openat(directory, std::string(name).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return FailWithErrno("cannot create the session's file", name);
  return WriteAll(file.get(), content);
}

}  // namespace

Result<> CheckGuarantees(const Launch& launch, const std::vector<GuaranteeStatus>& guarantees) {
  const v1::Policy& policy = launch.anchored.policy();
  Strings lost;
  for (const GuaranteeStatus& guarantee : guarantees) {
    if (guarantee.holds) continue;
    if (!guarantee.waived) lost.push_back(guarantee.name);
    for (const v1::Requirement& requirement : policy.requirements()) {
      if (requirement.guarantee() != guarantee.name) continue;
      return Fail(Cat(DescribeOrigin(requirement.origin(), policy.home()), " requires `",
                      guarantee.name, "`, but ", guarantee.gap),
                  guarantee.fix);
    }
  }
  SayOnceWhatIsLost(launch, lost);
  return {};
}

void CreateGrantedDirectories(AnchoredPolicy& anchored, DirectoryCreation which) {
  bool created = false;
  for (const v1::FileRule& rule : anchored.policy().files()) {
    if (!rule.is_directory() || !Allows(rule, v1::ACCESS_WRITE) || !rule.pattern().empty() ||
        (which == DirectoryCreation::kWantedByName && rule.layer() < layer::kAgent)) {
      continue;
    }
    const ResolvedPath resolved = anchored.Resolve(rule.path());
    if (resolved.type != 0 || !resolved.links.empty() ||
        !anchored.evaluator().CanWrite(rule.path()) ||
        !IsInUse(rule, anchored.environment["PATH"])) {
      continue;
    }
    // A folder that cannot be made is one that the tool could not have made either.
    created = MakeDirectories(HostPath(anchored.redirects, rule.path())).has_value() || created;
  }
  if (created) anchored.ForgetProbes();
}

void CreateInitialFiles(AnchoredPolicy& anchored) {
  for (const v1::InitialFile& initial : anchored.policy().initial_files()) {
    const ResolvedPath resolved = anchored.Resolve(initial.path());
    if (resolved.type != 0 || !resolved.links.empty() ||
        !anchored.evaluator().CanWrite(initial.path())) {
      continue;
    }
    const auto file =
        OpenFile(HostPath(anchored.redirects, initial.path()), O_WRONLY | O_CREAT | O_EXCL);
    if (file) (void)WriteAll(file->get(), initial.content());
    anchored.ForgetProbes();
  }
}

Result<> MakeSessionDirectories(Launch& launch, v1::WardenSetup& setup) {
  const std::string parent = TRY(RealPath("/tmp"));
  const std::string name = Cat(kSessionDirectoryPrefix, launch.id);
  const std::string directory = JoinPath(parent, name);
  setup.set_temporary_directory(directory);
  setup.set_info_directory(directory + "/info");
  const std::string temporary = directory + "/tmp";
  for (const std::string& path : {directory, setup.info_directory(), temporary}) {
    if (mkdir(path.c_str(), 0700) != 0) return FailWithErrno("cannot create", path);
  }
  AnchoredPolicy& anchored = launch.anchored;
  const v1::Origin origin = MakeOrigin(kSelfSource, "Each session has a folder of its own");
  anchored.Add(MakeRule(v1::FileRule::ALLOW, kGrantWrite, temporary, layer::kBase, origin));
  anchored.Add(
      MakeRule(v1::FileRule::ALLOW, kGrantRead, setup.info_directory(), layer::kBase, origin));
  v1::FileRule others = MakeRule(v1::FileRule::DENY, kDenyAll, parent, layer::kLocked, origin);
  others.set_pattern(Cat(kSessionDirectoryPrefix, "*"));
  others.add_except(name);
  v1::FileRule info =
      MakeRule(v1::FileRule::DENY, kDenyWrite, setup.info_directory(), layer::kLocked, origin);
  for (v1::FileRule* rule : {&others, &info}) {
    rule->set_locked(true);
    anchored.Add(*rule);
  }
  for (const char* variable : {"TMP", "TEMP"}) anchored.environment.erase(variable);
  anchored.environment["TMPDIR"] = temporary;
  anchored.ForgetProbes();
  return {};
}

Result<> SendPolicy(Launch& launch) {
  v1::Policy& policy = launch.anchored.Amend();
  // The environment has been built by now. Its values may be secrets, and the log keeps the names.
  for (auto& entry : *policy.mutable_environment()->mutable_set()) {
    const std::string assignment = Cat(entry.first, "=", entry.second);
    if (RedactArguments({assignment})[0] != assignment) entry.second = "<redacted>";
  }
  return launch.warden.SendPolicy(policy);
}

void DescribeSession(const Launch& launch, const std::vector<GuaranteeStatus>& guarantees,
                     v1::WardenSetup& setup) {
  const AnchoredPolicy& anchored = launch.anchored;
  setup.set_state_directory(anchored.options.locations.state_directory);
  *setup.mutable_redirects() = anchored.redirects;
  setup.set_terminal(TerminalPath());
  v1::SessionStarted& session = *setup.mutable_session();
  session.set_id(launch.id);
  session.set_pid(getpid());
  session.set_workdir(anchored.policy().workdir());
  for (std::string& word : RedactArguments(anchored.options.command)) {
    session.add_command(std::move(word));
  }
  for (const GuaranteeStatus& guarantee : guarantees) {
    v1::Guarantee& recorded = *session.add_guarantees();
    recorded.set_name(guarantee.name);
    recorded.set_holds(guarantee.holds);
  }
}

Result<> FillInfoDirectory(Launch& launch, int directory, const std::string& path) {
  AnchoredPolicy& anchored = launch.anchored;
  TRY(WriteInfoFile(directory, handover::kDenialsFile, ""));
  anchored.environment["SAFEHOUSE_SESSION"] = launch.id;
  anchored.environment["SAFEHOUSE_DENIALS"] = JoinPath(path, handover::kDenialsFile);
  TRY(launch.network.FillInfoDirectory(directory, path, anchored.environment));
  if (anchored.closed_in_project.empty() && !anchored.search_was_cut_short) return {};
  TRY(WriteInfoFile(directory, handover::kGitExcludesFile, GitExcludes(anchored)));
  SetGitOption(anchored.environment, "core.excludesFile",
               JoinPath(path, handover::kGitExcludesFile));
  // Where the warden cannot keep git off a closed file that is tracked, git still adds the rest.
  SetGitOption(anchored.environment, "add.ignoreErrors", "true");
  return {};
}

Result<> HandOver(Launch& launch, std::vector<std::pair<std::string, int>> descriptors) {
  const int network = launch.network.warden_end();
  if (network >= 0) descriptors.emplace_back(handover::kNetwork, network);
  if (launch.copy_lock) descriptors.emplace_back(kCopyLockName, launch.copy_lock.get());
  TRY(launch.warden.HandOver(descriptors));
  return launch.network.StartGateway();
}

std::string TerminalPath() {
  for (const int fd : {STDERR_FILENO, STDIN_FILENO, STDOUT_FILENO}) {
    if (const char* name = ttyname(fd)) return name;
  }
  return {};
}

Result<std::vector<int>> DropInheritedDirectories() {
  std::vector<int> kept;
  for (const DirectoryEntry& entry : TRY(ListDirectory(kIsDarwin ? "/dev/fd" : "/proc/self/fd"))) {
    const auto fd = static_cast<int>(ParseInteger(entry.name).value_or(-1));
    struct stat status {};
    if (fcntl(fd, F_GETFD) != 0 || fstat(fd, &status) != 0) continue;
    if (!S_ISDIR(status.st_mode)) {
      kept.push_back(fd);
    } else if (fcntl(fd, F_SETFD, FD_CLOEXEC) != 0) {
      return FailWithErrno("cannot close an inherited directory");
    }
  }
  return kept;
}

}  // namespace safehouse
