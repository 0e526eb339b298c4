#include "sandbox/resolve/options/options.h"

#include "lib/base/paths.h"
#include "lib/base/platform.h"
#include "lib/base/quantities.h"
#include "lib/base/quoting.h"
#include "lib/base/variable_name.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "sandbox/resolve/command_lookup.h"
#include "sandbox/resolve/options/option_values.h"
#include "sandbox/resolve/options/workdir_config.h"

namespace safehouse {
namespace {

Result<> ChooseWorkdir(const Arguments& arguments, HomeAsWorkdir home, LaunchOptions& options) {
  std::optional<std::string> named = arguments.Last("workdir");
  const char* source = named ? "--workdir" : "SAFEHOUSE_WORKDIR";
  const char* variable = std::getenv("SAFEHOUSE_WORKDIR");
  if (!named && variable != nullptr && ReadSwitch(arguments, "repo") != true) named = variable;
  if (named && Trim(*named).empty()) return {};
  const std::string workdir =
      TRY(ResolvePathValue(options, named ? Trim(*named) : ".", named ? source : "the workdir"))
          .path;
  if (HasControlCharacter(workdir)) {
    return Fail(Cat("the workdir ", workdir, " holds a control character"), "rename it");
  }
  if (FileType(workdir) != S_IFDIR) {
    return Fail(Cat(source, ": ", workdir, " is not a directory"), "grant a file with --add-dirs");
  }
  if (!named && IsWithin(options.locations.home, workdir)) {
    if (home == HomeAsWorkdir::kMeansNone) return {};
    return Fail(
        Cat("started in ", workdir, ", which would open all of your home directory"),
        Cat("cd into a project, or pass --workdir ", ShellQuote(workdir), " if you mean it"));
  }
  options.request.set_workdir(workdir);
  options.named_workdir = named.has_value();
  return {};
}

Result<> ReadStandingPolicies(LaunchOptions& options) {
  const auto read = [&](const std::string& path, auto destination) -> Result<> {
    options.governing_files.push_back(path);
    if (FileType(path) != 0) *destination() = TRY(ReadPolicyFile(options, path, "policy"));
    return {};
  };
  v1::CompileRequest& request = options.request;
  TRY(read(JoinPath(options.locations.config_directory, kUserPolicyName),
           [&] { return request.mutable_user_policy(); }));
  if (request.workdir().empty()) return {};
  return read(JoinPath(request.workdir(), kProjectPolicyName),
              [&] { return request.mutable_project_policy(); });
}

Result<> AddPolicyOption(LaunchOptions& options, const std::string& value) {
  const bool looks_like_file = value.find('/') != std::string::npos || value.ends_with(".toml");
  const std::string own = Cat(options.locations.config_directory, "/policies/", value, ".toml");
  // A bare name never means a file in the project, where a session could have put one.
  if (!looks_like_file && FileType(own) == 0) {
    options.request.add_policies()->set_name(Printable(value));
    return {};
  }
  v1::SourceFile& file = *options.request.add_policies()->mutable_file();
  file = TRY(ReadPolicyFile(options, looks_like_file ? value : own, "--policy"));
  WarnIfSessionWrote(options, file.path());
  return {};
}

Result<> ReadGrants(const Arguments& arguments, LaunchOptions& options) {
  struct Source {
    v1::PathOption::Kind kind;
    const char* variable;
    std::string_view flag;
  };
  for (const Source& source : {Source{v1::PathOption::READ, "SAFEHOUSE_ADD_DIRS_RO", "add-dirs-ro"},
                               Source{v1::PathOption::WRITE, "SAFEHOUSE_ADD_DIRS", "add-dirs"}}) {
    TRY(AddDirectories(options, source.kind, GetVariable(source.variable),
                       MakeOrigin(source.variable), layer::kEnvironment));
    for (const std::string& list : arguments.All(source.flag)) {
      TRY(AddDirectories(options, source.kind, list, MakeOrigin(Cat("--", source.flag)),
                         layer::kFlags));
    }
  }
  for (const std::string& path : arguments.All("deny")) TRY(AddDeniedPath(options, path));
  for (const std::string& list : arguments.All("enable")) {
    AddFeatures(options, list, MakeOrigin("--enable"));
  }
  for (const std::string& policy : arguments.All("policy")) TRY(AddPolicyOption(options, policy));
  const Protection protection =
      arguments.Has("allow-profile-writes") ? Protection::kLeftWritable : Protection::kLocked;
  for (const std::string& path : arguments.All("append-profile")) {
    v1::SourceFile& file = *options.request.add_appended_profiles();
    file = TRY(ReadPolicyFile(options, Trim(path), "--append-profile", {}, protection));
    if (protection == Protection::kLocked) WarnIfSessionWrote(options, file.path());
  }
  return {};
}

Result<> ReadNetwork(const Arguments& arguments, v1::CompileRequest& request) {
  if (const std::optional<std::string> given = arguments.Last("net")) {
    const std::string mode = ToLower(*given);
    if (mode != "open" && mode != "allowlist" && mode != "off") {
      return Fail(Cat("--net: unknown mode `", *given, "`"), "choose open, allowlist or off");
    }
    request.set_network_mode(mode == "open"  ? v1::NETWORK_MODE_OPEN
                             : mode == "off" ? v1::NETWORK_MODE_OFF
                                             : v1::NETWORK_MODE_ALLOWLIST);
  }
  for (const std::string& host : arguments.All("allow-host")) {
    request.add_allow_hosts(Printable(host));
  }
  for (const std::string& name : arguments.All("secret")) request.add_secrets(Printable(name));
  return {};
}

Result<> ReadLimits(const Arguments& arguments, v1::CompileRequest& request) {
  const auto read = [&](std::string_view name, auto parse, auto destination) -> Result<> {
    const std::optional<std::string> given = arguments.Last(name);
    if (!given) return {};
    v1::Limit& limit = *(request.mutable_limits()->*destination)();
    *limit.mutable_origin() = MakeOrigin(Cat("--", name));
    if (*given != "none") limit.set_value(TRY(Explained(parse(*given), "--", name)));
    return {};
  };
  TRY(read("timeout", ParseDuration, &v1::Limits::mutable_timeout_seconds));
  TRY(read("memory", ParseSize, &v1::Limits::mutable_memory_bytes));
  TRY(read("max-processes", ParseProcessCount, &v1::Limits::mutable_processes));
  if (arguments.Has("kill-on-exit")) request.mutable_limits()->set_kill_on_exit(true);
  request.set_no_undo(arguments.Has("no-undo"));
  return {};
}

Result<> ReadEnvironmentOptions(const Arguments& arguments, LaunchOptions& options) {
  v1::CompileRequest& request = options.request;
  request.set_whole_environment(std::any_of(
      arguments.options.begin(), arguments.options.end(),
      [](const Arguments::Given& given) { return given.name == "env" && !given.value; }));
  Strings lists = arguments.All("env-pass");
  lists.push_back(GetVariable("SAFEHOUSE_ENV_PASS"));
  for (const std::string& name : SplitList(Join(lists, ","), ',')) {
    if (!IsVariableName(name)) {
      return Fail(Cat("--env-pass: `", name, "` is not a variable's name"),
                  "list names only; set a value with NAME=VALUE before the command");
    }
    request.add_passed_variables(name);
  }
  const std::optional<std::string> file = arguments.Last("env");
  if (request.whole_environment() && (file || !request.passed_variables().empty())) {
    return Fail("--env passes everything, so it excludes --env=FILE, --env-pass and its variable",
                "drop --env, or the others");
  }
  if (file) options.environment_file = TRY(ReadPolicyFile(options, *file, "--env")).path();
  return {};
}

void AddMachineFacts(LaunchOptions& options) {
  v1::CompileRequest& request = options.request;
  request.set_home(options.locations.home);
  request.set_config_directory(options.locations.config_directory);
  Environment variables = CurrentEnvironment();
  for (const auto& [name, value] : options.assignments) variables[name] = value;
  for (const auto& [name, value] : variables) {
    if (value.starts_with('/') && IsVariableName(name))
      (*request.mutable_variables())[name] = value;
  }
  (*request.mutable_variables())["UID"] = std::to_string(getuid());
  for (const char* name : {"HOME", "PWD"}) options.spellings.push_back(GetVariable(name));
}

}  // namespace

Result<v1::Platform> ChoosePlatform(const Arguments& arguments) {
  const std::string target =
      ToLower(arguments.Last("target").value_or(kIsDarwin ? "darwin" : "linux"));
  if (target == "linux") return v1::PLATFORM_LINUX;
  if (target == "darwin" || target == "macos") return v1::PLATFORM_DARWIN;
  return Fail(Cat("--target: unknown platform `", target, "`"), "choose darwin or linux");
}

std::pair<Environment, Strings> SplitCommandLine(const Strings& command_line) {
  Environment assignments;
  auto word = command_line.begin();
  for (; word != command_line.end(); ++word) {
    const size_t equals = word->find('=');
    if (equals == std::string::npos || !IsVariableName(word->substr(0, equals))) break;
    assignments[word->substr(0, equals)] = word->substr(equals + 1);
  }
  // `safehouse A=1 -- cmd`: the options ended at the assignment.
  if (!assignments.empty() && word != command_line.end() && *word == "--") ++word;
  return {assignments, Strings(word, command_line.end())};
}

Result<LaunchOptions> ReadLaunchOptions(const Arguments& arguments, const Strings& command_line,
                                        HomeAsWorkdir home) {
  LaunchOptions options;
  options.locations = TRY(FindLocations());
  options.arguments = {arguments.options, command_line};
  options.request.set_platform(TRY(ChoosePlatform(arguments)));
  options.exact = arguments.Has("exact");
  if (ReadSwitch(arguments, "copy") == true) options.copy = arguments.Last("copy").value_or("");
  std::tie(options.assignments, options.command) = SplitCommandLine(command_line);
  AddMachineFacts(options);
  NameCommand(options.command, options.request);
  TRY(ChooseWorkdir(arguments, home, options));
  TRY(ReadStandingPolicies(options));
  TRY(ApplyWorkdirConfig(arguments, options));
  TRY(ReadGrants(arguments, options));
  TRY(ReadNetwork(arguments, options.request));
  TRY(ReadLimits(arguments, options.request));
  TRY(ReadEnvironmentOptions(arguments, options));
  return options;
}

}  // namespace safehouse
