#include "sandbox/resolve/options/repository_root.h"

#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/policy/layers.h"
#include "sandbox/resolve/launch_history.h"

namespace safehouse {
namespace {

void AddWarning(v1::CompileResponse& response, const std::string& text, const std::string& fix) {
  v1::Notice& warning = *response.add_warnings();
  warning.set_text(text);
  warning.set_fix(fix);
}

}  // namespace

std::string RepositoryAbove(const LaunchOptions& options) {
  const std::string& workdir = options.request.workdir();
  if (workdir.empty()) return {};
  for (std::string_view folder = workdir; !IsWithin(options.locations.home, folder);
       folder = ParentOf(folder)) {
    if (FileType(JoinPath(folder, ".git")) != 0) return folder == workdir ? "" : Cat(folder);
  }
  return {};
}

Result<> CheckThatUserMadeIt(const LaunchOptions& options, const std::string& root) {
  const std::string dot_git = JoinPath(root, ".git");
  const std::string fix = Cat("if you mean that folder, pass --workdir ", ShellQuote(root));
  struct stat marker {};
  struct stat start {};
  if (lstat(dot_git.c_str(), &marker) != 0 ||
      stat(options.request.workdir().c_str(), &start) != 0) {
    return FailWithErrno("cannot examine", dot_git, fix);
  }
  if (marker.st_uid != getuid() && marker.st_uid != start.st_uid) {
    return Fail(Cat(dot_git, " belongs to another user"), fix);
  }
  // Git writes these two once, while everything else in its directory changes with use.
  const Strings witnesses = S_ISDIR(marker.st_mode)
                                ? Strings{dot_git + "/hooks", dot_git + "/description"}
                                : Strings{dot_git};
  for (const std::string& witness : witnesses) {
    if (FileType(witness) != 0 &&
        !SessionMayHaveWritten(options.locations.state_directory, witness)) {
      return {};
    }
  }
  return Fail(Cat("a session may have made ", dot_git),
              Cat("if you trust it, run this while no session works there: touch ",
                  S_ISLNK(marker.st_mode) ? "-h " : "", ShellQuote(witnesses.back()),
                  "; or pass --workdir ", ShellQuote(root)));
}

Result<LaunchOptions> MovedToRoot(const LaunchOptions& options, const std::string& root) {
  TRY(CheckThatUserMadeIt(options, root));
  Arguments arguments = options.arguments;
  arguments.options.push_back({"workdir", root});
  LaunchOptions moved = TRY(ReadLaunchOptions(arguments, arguments.operands));
  moved.named_workdir = false;  // nobody typed it, so it must not be a closed folder
  moved.path_in_question = options.path_in_question;
  moved.request.set_for_launch(options.request.for_launch());
  *moved.request.mutable_policies() = options.request.policies();
  for (const std::string& file : options.governing_files) {
    if (!Contains(moved.governing_files, file)) moved.governing_files.push_back(file);
  }
  return moved;
}

Result<> KeepRestrictions(const v1::Policy& package, v1::CompileResponse& wider) {
  v1::Policy& policy = *wider.mutable_policy();
  const auto file_in = [&](std::string_view folder) {
    return AbbreviateHome(JoinPath(folder, kProjectPolicyName), package.home());
  };
  const std::string source = JoinPath(package.workdir(), kProjectPolicyName);
  const auto is_own = [&](const v1::Origin& origin) { return origin.source().starts_with(source); };
  const std::string fix = Cat("move those lines to ", file_in(policy.workdir()));

  // The compiler folds these with the other layers, so they cannot be added afterwards.
  const v1::NetworkPolicy& network = package.network();
  const bool limits_network =
      (network.mode() != v1::NETWORK_MODE_OPEN && is_own(network.mode_origin())) ||
      std::ranges::any_of(network.hosts(), [&](const v1::HostRule& host) {
        return host.deny() && is_own(host.origin());
      });
  const bool limits_commands =
      package.has_commands() &&
      (!policy.has_commands() || !std::ranges::all_of(policy.commands().allow(), [&](auto& name) {
        return Contains(package.commands().allow(), name);
      }));
  if ((limits_network && policy.network().mode() != v1::NETWORK_MODE_OFF) || limits_commands) {
    return Fail(
        Cat(file_in(package.workdir()), " limits the ", limits_commands ? "commands" : "network",
            ", and a session of the whole repository would lose that"),
        Cat(fix, ", or pass --no-repo"));
  }

  bool loses_grants = false;
  for (const v1::FileRule& rule : package.files()) {
    if (rule.layer() != layer::kProject || !is_own(rule.origin())) continue;
    if (rule.effect() != v1::FileRule::ALLOW) *policy.add_files() = rule;
    loses_grants = loses_grants || rule.effect() == v1::FileRule::ALLOW;
  }
  if (package.redaction().refuse()) policy.mutable_redaction()->set_refuse(true);
  for (const v1::DarwinRule& rule : package.darwin()) {
    if (rule.deny() && is_own(rule.origin())) *policy.add_darwin() = rule;
  }
  for (const v1::Requirement& requirement : package.requirements()) {
    if (is_own(requirement.origin())) *policy.add_requirements() = requirement;
  }
  if (loses_grants) {
    AddWarning(wider, Cat("only the restrictions of ", file_in(package.workdir()), " apply"), fix);
  }
  for (std::string_view folder = ParentOf(package.workdir());
       IsStrictlyWithin(folder, policy.workdir()); folder = ParentOf(folder)) {
    if (FileType(JoinPath(folder, kProjectPolicyName)) == 0) continue;
    AddWarning(wider, Cat(file_in(folder), " does not apply, not even what it restricts"),
               "start in its folder");
  }
  return {};
}

}  // namespace safehouse
