#include "sandbox/resolve/options/run_defaults.h"

#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "sandbox/resolve/options/option_values.h"
#include "sandbox/resolve/options/repository_root.h"

namespace safehouse {
namespace {

// Spares most launches in a package the second compile that would tell for sure.
bool MayAskForRepository(const std::string& root) {
  const std::string text = ReadFile(JoinPath(root, kProjectPolicyName)).value_or("");
  return text.find("repo") != std::string::npos && text.find("true") != std::string::npos;
}

std::string RepositoryWithPolicyAround(const v1::CompileRequest& request) {
  for (const v1::EnclosingRepository& repository : request.enclosing_repositories()) {
    const std::string& root = repository.root();
    if (IsStrictlyWithin(request.workdir(), root) &&
        FileType(JoinPath(root, kProjectPolicyName)) != 0) {
      return root;
    }
  }
  return {};
}

bool IsFolder(std::string_view path, const LaunchOptions& options) {
  return !path.empty() && FileType(ExpandHome(path, options.locations.home) + "/") == S_IFDIR;
}

// The folders that follow `option`. Some agents take several words, and some a list with commas.
// The first word that is no folder is the agent's prompt, or a slip for the agent to report.
Strings FoldersAfter(const std::string& option, const LaunchOptions& options) {
  Strings folders;
  bool takes_value = false;
  for (std::string_view word : options.command) {
    if (word == "--") break;
    const bool is_attached = word.starts_with(option + "=");
    if (is_attached) word.remove_prefix(option.size() + 1);
    if (!is_attached && (!takes_value || word.starts_with('-'))) {
      takes_value = word == option;
      continue;
    }
    Strings named = IsFolder(word, options) ? Strings{Cat(word)} : SplitList(word, ',');
    const auto is_folder = [&](const std::string& path) { return IsFolder(path, options); };
    takes_value = std::ranges::all_of(named, is_folder);
    if (takes_value) folders.insert(folders.end(), named.begin(), named.end());
    takes_value = takes_value && !is_attached;
  }
  return folders;
}

Result<> GrantAgentsFolders(const v1::Policy& policy, LaunchOptions& options) {
  Strings seen;
  for (const v1::Module& module : policy.modules()) {
    for (const std::string& option : module.folder_options()) {
      if (Contains(seen, option)) continue;
      seen.push_back(option);
      for (const std::string& folder : FoldersAfter(option, options)) {
        TRY(AddPath(options, v1::PathOption::WRITE, folder, MakeOrigin(option), layer::kFlags));
      }
    }
  }
  return {};
}

class DefaultsApplier {
 public:
  DefaultsApplier(LaunchOptions& options, const CompileStep& compile)
      : options_(options), compile_(compile) {}

  Result<CompiledPolicy> Run() {
    compiled_ = TRY(compile_(options_));
    // A copy or a key that is meant for an agent is not for a server.
    const bool is_server = !McpServersPolicy(options_).empty();
    if (!is_server || options_.arguments.Has("repo")) TRY(ChooseRepository());
    if (is_server) {
      const int named = options_.request.secrets_size();
      TakeSecrets(compiled_->run().secrets_of_options());
      if (options_.request.secrets_size() == named) return std::move(compiled_);
      return compile_(options_);
    }

    const auto size = [&] {
      return options_.request.paths_size() + options_.request.secrets_size();
    };
    const int size_before = size();
    TakeCopyAndSecrets(compiled_->run());
    if (package_ && package_has_file_) TakeCopyAndSecrets((*package_)->run());
    TRY(GrantAgentsFolders(compiled_->policy(), options_));
    if (stale_ || size() != size_before) {
      compiled_ = TRY(compile_(options_));
      if (package_) TRY(KeepRestrictions((*package_)->policy(), *compiled_));
    }
    AddWarnings();
    return std::move(compiled_);
  }

 private:
  Result<> ChooseRepository() {
    const std::optional<bool> flag = ReadSwitch(options_.arguments, "repo");
    const v1::RunDefaults& defaults = compiled_->run();
    const bool declined = flag ? !*flag : defaults.has_repo() && !defaults.repo();
    if (declined || options_.named_workdir || options_.request.enclosing_repositories().empty()) {
      return {};
    }
    const std::string root = RepositoryAbove(options_);
    const bool asked = flag || defaults.repo();
    // Here a planted `.git` would shed the policy of the repository around it.
    const std::string outer = root.empty() ? RepositoryWithPolicyAround(options_.request) : root;
    if (outer.empty() || (!asked && !MayAskForRepository(outer))) return {};
    root_asked_ = root.empty();
    Result<> moved = root.empty() ? CheckThatUserMadeIt(options_, options_.request.workdir())
                                  : MoveToRoot(root, flag.has_value());
    if (moved || flag) return moved;
    // The session stays where it would be without the default.
    if (asked || root_asked_) not_moved_ = moved.error();
    return {};
  }

  // Unless it is `forced`, the policies that apply at the root have their say too.
  Result<> MoveToRoot(const std::string& root, bool forced) {
    LaunchOptions moved = TRY(MovedToRoot(options_, root));
    stale_ = true;
    CompiledPolicy wider = TRY(compile_(moved));
    const v1::RunDefaults& there = wider->run();
    root_asked_ = there.repo();
    if (!forced && !(there.has_repo() ? there.repo() : compiled_->run().repo())) return {};
    TRY(KeepRestrictions(compiled_->policy(), *wider));
    package_has_file_ = options_.request.has_project_policy();
    package_ = std::exchange(compiled_, std::move(wider));
    options_ = std::move(moved);
    stale_ = false;
    return {};
  }

  void TakeCopyAndSecrets(const v1::RunDefaults& defaults) {
    if (defaults.copy() && !ReadSwitch(options_.arguments, "copy") &&
        !options_.request.workdir().empty()) {
      options_.copy = "";
      copies_by_default_ = true;
    }
    TakeSecrets(defaults.secrets());
  }

  void TakeSecrets(const google::protobuf::RepeatedPtrField<std::string>& names) {
    v1::CompileRequest& request = options_.request;
    const bool is_offline = compiled_->policy().network().mode() == v1::NETWORK_MODE_OFF;
    if (is_offline || options_.arguments.Has("no-secrets")) return;
    for (const std::string& name : names) {
      if (!Contains(request.secrets(), name)) request.add_secrets(name);
    }
  }

  void AddWarnings() {
    if (copies_by_default_ && options_.request.for_launch()) {
      v1::Notice& warning = *compiled_->add_warnings();
      warning.set_text("this session works on a new copy of the project, as a policy asks");
      warning.set_fix("`safehouse changes apply` keeps its work; --copy=last carries on with it");
    }
    if (not_moved_) {
      v1::Notice& warning = *compiled_->add_warnings();
      warning.set_text(Cat("`repo = true` was not followed: ", not_moved_->cause));
      warning.set_fix(not_moved_->fix);
    }
    if (!package_) return;
    // Typed here, that command would review the package's file.
    constexpr std::string_view kApprove = "safehouse policy approve";
    for (v1::Notice& warning : *compiled_->mutable_warnings()) {
      const size_t at = warning.text().find(kApprove);
      if (at == std::string::npos) continue;
      warning.mutable_text()->insert(at + kApprove.size(),
                                     Cat(" ", ShellQuote(options_.request.workdir())));
    }
  }

  LaunchOptions& options_;
  const CompileStep& compile_;
  CompiledPolicy compiled_;
  std::optional<CompiledPolicy> package_;  // the policy where the launch began, once it has moved
  bool package_has_file_ = false;
  bool root_asked_ = false;
  bool copies_by_default_ = false;
  bool stale_ = false;  // the latest compile was for options that were not taken
  std::optional<Error> not_moved_;
};

}  // namespace

Result<CompiledPolicy> CompileWithDefaults(LaunchOptions& options, const CompileStep& compile) {
  return DefaultsApplier(options, compile).Run();
}

std::string McpServersPolicy(const LaunchOptions& options) {
  const std::string folder = JoinPath(options.locations.config_directory, "mcp");
  for (const std::string& path : options.arguments.All("policy")) {
    if (IsWithin(path, folder)) return path;
  }
  return {};
}

}  // namespace safehouse
