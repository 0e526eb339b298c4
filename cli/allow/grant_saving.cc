
#include "cli/allow/grant.h"
#include "lib/base/file_edits.h"
#include "lib/base/paths.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/layers.h"
#include "lib/policy/policy_entry.h"
#include "lib/term/output.h"
#include "safehouse/v1/audit.pb.h"
#include "sandbox/resolve/link_rules.h"
#include "sandbox/resolve/prepare.h"

namespace safehouse {
namespace {

Result<v1::SaveGrantRequest> DescribeEdit(GrantScope scope, const Grant& grant,
                                          const LaunchOptions& options) {
  const std::string& workdir = options.request.workdir();
  if (scope == GrantScope::kProject && workdir.empty()) {
    return Fail("there is no project to save this in", "cd into one, or use --save user");
  }
  v1::SaveGrantRequest edit;
  edit.set_path(scope == GrantScope::kUser
                    ? JoinPath(options.locations.config_directory, kUserPolicyName)
                    : JoinPath(workdir, kProjectPolicyName));
  if (grant.is_feature()) {
    edit.set_key("enable");
    edit.set_entry(grant.feature);
    return edit;
  }
  edit.set_table(grant.is_host() || grant.is_socket() ? "network" : "files");
  edit.set_key(grant.is_host() ? "allow" : grant.is_socket() ? "sockets" : grant.verb);
  edit.set_entry(grant.is_host()
                     ? HostRuleTarget(grant.host)
                     : TRY(PolicyEntryFor(grant.file.path, options.locations.home, workdir)));
  edit.set_may_be_private(grant.host.may_be_private());
  if (grant.names_directory) edit.mutable_entry()->push_back('/');
  return edit;
}

// A saved grant that a team forbids would make every later launch fail.
Result<> CheckThatItLaunches(const v1::SaveGrantRequest& edit, LaunchOptions options) {
  v1::SourceFile& trial = *options.request.add_policies()->mutable_file();
  trial.set_path(edit.path());
  trial.set_content(Cat(edit.table(), edit.table().empty() ? "" : ".", edit.key(), " = [",
                        TomlString(edit.entry()), "]\n"));
  TRY(PreparePolicy(std::move(options)));
  return {};
}

// The user's file may be a link into their dotfiles. A link in a project came with the project.
Result<std::string> FileToReplace(GrantScope scope, const std::string& path) {
  if (scope == GrantScope::kUser) return ResolvePath(path).path;
  if (FileType(path) != S_IFLNK) return path;
  return Fail(Cat(path, " is a link"), "edit its target, then: safehouse policy approve");
}

Result<> WriteEdit(GrantScope scope, v1::SaveGrantRequest edit, DaemonClient& daemon) {
  constexpr std::string_view kSave = "safehouse.v1.Grants/Save";
  const std::string file = TRY(FileToReplace(scope, edit.path()));
  const UniqueFd lock = TRY(LockDirectory(ParentOf(file)));
  edit.set_content(TRY(ReadFileIfPresent(file)).value_or(""));
  const auto edited = TRY(daemon.Call<v1::SaveGrantResponse>(kSave, edit));
  struct stat status {};
  const mode_t mode = stat(file.c_str(), &status) == 0 ? status.st_mode & 0777 : 0644;
  if (edited.content() != edit.content()) TRY(WriteFileAtomically(file, edited.content(), mode));
  edit.set_written(scope == GrantScope::kUser ? v1::SaveGrantRequest::WRITTEN_TO_USER
                                              : v1::SaveGrantRequest::WRITTEN_TO_PROJECT);
  if (TRY(daemon.Call<v1::SaveGrantResponse>(kSave, edit)).other_edits_pending()) {
    PrintWarning(
        Cat("this grant is in force; the rest of ", edit.path(), " is not as you approved it"),
        "review it: safehouse policy approve");
  }
  return {};
}

}  // namespace

GrantHome GrantHome::OfSession(GrantScope scope, const v1::Policy& policy) {
  if (scope == GrantScope::kProject && !policy.grants_file().empty())
    return {.file = policy.grants_file()};
  return {scope, policy.workdir()};
}

Result<std::optional<std::string>> SaveGrantTo(const GrantHome& home, const Grant& grant,
                                               DaemonClient& daemon) {
  const auto& [scope, workdir, file] = home;
  Arguments launch;
  if (!file.empty()) launch.options.push_back({"policy", file});
  if (scope == GrantScope::kUser || workdir) {
    launch.options.push_back({"workdir", scope == GrantScope::kUser ? "" : *workdir});
  }
  LaunchOptions given = TRY(ReadLaunchOptions(launch, {}));
  const ResolvedPolicy resolution = TRY(PreparePolicy(std::move(given)));
  const LaunchOptions& options = resolution.options();  // `[run] repo` may have moved the workdir
  v1::SaveGrantRequest edit = TRY(DescribeEdit(scope, grant, options));
  if (!file.empty()) edit.set_path(file);
  if (MayBePlanted(resolution, grant.file)) return RefuseLink(grant);
  const uint32_t layer = !file.empty()                ? layer::kPolicyOptions
                         : scope == GrantScope::kUser ? layer::kUser
                                                      : layer::kProject;
  if (TRY(JudgeGrant(grant, resolution.policy(), layer)) == GrantEffect::kAlreadyAllowed) {
    return std::nullopt;
  }
  TRY(CheckThatItLaunches(edit, options));
  TRY(WriteEdit(scope, edit, daemon));
  WarnIfSensitive(grant, resolution.policy());
  return edit.path();
}

}  // namespace safehouse
