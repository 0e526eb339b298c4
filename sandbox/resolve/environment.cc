#include "sandbox/resolve/environment.h"

#include <csignal>

#include "lib/base/diagnostics.h"
#include "lib/base/path_resolution.h"
#include "lib/base/paths.h"
#include "lib/policy/pattern.h"
#include "lib/policy/rules.h"
#include "sandbox/read_only_helper.h"
#include "sandbox/resolve/launch_history.h"
#include "sandbox/resolve/setup_secrets.h"
#include "sandbox/resolve/temporary_rules.h"

namespace safehouse {
namespace {

constexpr std::string_view kCleanNames =
    "HOME USER LOGNAME SHELL PATH PWD TMPDIR TMP TEMP TZ "
    "TERM TERM_PROGRAM TERM_PROGRAM_VERSION TERMINFO TERMINFO_DIRS COLORTERM COLORFGBG COLUMNS "
    "LINES NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE LANG LANGUAGE LC_* EDITOR VISUAL XDG_* "
    "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy "
    "SDKROOT NODE_EXTRA_CA_CERTS NO_BROWSER PLAYWRIGHT_MCP_SANDBOX SSH_AUTH_SOCK "
    "APP_SANDBOX_CONTAINER_ID";

template <typename Names>
void CopyMatching(const Environment& from, const Names& names, Environment& to) {
  for (const auto& [name, value] : from) {
    for (const auto& pattern : names) {
      if (MatchesName(pattern, name)) to[name] = value;
    }
  }
}

template <typename Names>
bool IsOneOf(const Names& patterns, std::string_view name) {
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](const std::string& pattern) { return MatchesName(pattern, name); });
}

void ExtendPath(Environment& environment, const std::string& home) {
  std::string& path = environment["PATH"];
  if (path.empty()) path = "/usr/bin:/bin:/usr/sbin:/sbin";
  for (const std::string& directory :
       Strings{"/usr/local/bin", "/usr/local/sbin", "/opt/homebrew/bin", "/opt/homebrew/sbin",
               JoinPath(home, ".local/bin")}) {
    if (!Contains(Split(path, ':'), directory)) path += ":" + directory;
  }
}

// Says what a launch is waiting for, once that has taken a while.
Result<ProcessOutput> CaptureWithReminder(const ProcessSpec& spec, const CaptureOptions& capture,
                                          const std::string& file) {
  const pid_t reminder = fork();
  if (reminder == 0) {
    sleep(3);
    PrintWarning(Cat("--env: still waiting for ", file, " to finish"), "Ctrl-C gives up");
    _exit(0);
  }
  Result<ProcessOutput> output = CaptureProcess(spec, capture);
  if (reminder > 0 && kill(reminder, SIGKILL) == 0) WaitForExit(reminder);
  return output;
}

// Bash is the only exact reader of bash. A file that a session could have written is sourced
// confined; any other may call `op read` and the like, as its author meant.
Result<> SourceFile(const LaunchOptions& options, const Evaluator& evaluator,
                    Environment& environment) {
  const std::string file = ResolvePath(options.environment_file).path;
  const bool exposed =
      GrantsOnHost(evaluator, v1::ACCESS_WRITE, ParentOf(file)) ||
      GrantsOnHost(evaluator, v1::ACCESS_WRITE, ParentOf(options.environment_file)) ||
      SessionMayHaveWritten(options.locations.state_directory, file);
  const std::string content = TRY(ReadFile(file));
  // Only a person at a terminal can answer a prompt, so only then is it shown and waited for.
  const bool attended = !exposed && (isatty(STDIN_FILENO) != 0 || isatty(STDERR_FILENO) != 0);
  const CaptureOptions capture{Join(SplitLines(content), "\n"), attended ? 120 : 10, kMebibyte};
  ProcessSpec spec{
      .arguments = {FindProgram("bash", "/bin:/usr/bin:/usr/local/bin").value_or("bash"),
                    "--noprofile", "--norc", "-c",
                    Cat(R"(IFS= read -rd '' _text; set -a; eval "$_text" >&2 )",
                        attended ? "2>&3" : "",
                        R"( || exit; set +a
                       for _name in $(compgen -e); do printf '%s=%s\0' "$_name" "${!_name}"; done)"),
                    file},
      .environment = environment,
      .directory = "/",
      .new_session = !attended};
  if (attended) spec.descriptors = {-1, -1, -1, STDERR_FILENO};
  const Result<ProcessOutput> sourced = exposed    ? RunReadOnly(spec, {}, capture)
                                        : attended ? CaptureWithReminder(spec, capture, file)
                                                   : CaptureProcess(spec, capture);
  if (!sourced) {
    return Fail(Cat("--env: sourcing ", file, " failed: ", sourced.error().cause),
                sourced.error().fix.empty()
                    ? "run what waits beforehand, and name its variables with --env-pass"
                    : sourced.error().fix);
  }
  const ProcessOutput& output = *sourced;
  if (output.status != 0 || output.out.empty() || (exposed && !output.err.empty())) {
    return Fail(Cat("--env: sourcing ", file, " failed: ", Trim(output.err)),
                exposed ? "correct the file; one that sessions can write is sourced with no access "
                          "to other files, so move it out of the project if it needs any"
                        : "correct the file; it has no standard input to read");
  }
  for (const std::string_view entry : Split(output.out, '\0')) {
    const std::string name(entry.substr(0, entry.find('=')));
    if (name.size() == entry.size() || Contains(Split("_ SHLVL PWD OLDPWD", ' '), name)) continue;
    environment[name] = entry.substr(name.size() + 1);
  }
  return {};
}

}  // namespace

bool IsSettingVariable(const v1::Policy& policy, std::string_view name) {
  return IsOneOf(policy.environment().settings(), name);
}

Strings WithheldVariables(const v1::Policy& policy, const Environment& environment) {
  Strings withheld;
  for (const auto& [name, value] : CurrentEnvironment()) {
    if (value.empty() || environment.contains(name)) continue;
    if (IsSettingVariable(policy, name) || IsOneOf(policy.environment().keys(), name)) {
      withheld.push_back(name);
    }
  }
  for (const v1::SecretBinding& secret : policy.network().secrets()) {
    for (const std::string& name : secret.variables()) std::erase(withheld, name);
    std::erase(withheld, secret.base_url_variable());
  }
  return withheld;
}

Result<Environment> BuildEnvironment(const LaunchOptions& options, const Evaluator& evaluator) {
  const v1::Policy& policy = evaluator.policy();
  const Environment host = CurrentEnvironment();
  Environment environment = options.request.whole_environment() ? host : Environment();
  CopyMatching(host, Split(kCleanNames, ' '), environment);
  CopyMatching(host, policy.environment().pass(), environment);
  for (const auto& [name, value] : host) {
    if (IsSettingVariable(policy, name) && !IsOneOf(policy.environment().keys(), name) &&
        !VariableHoldsCredential(name, value)) {
      environment[name] = value;
    }
  }
  for (const auto& entry : policy.environment().set()) environment[entry.first] = entry.second;
  // Agent Safehouse extends PATH before it reads the file, so the file has the last word.
  const bool as_agent_safehouse = HasModule(policy, "agent-safehouse");
  const bool path_is_final = as_agent_safehouse && !options.environment_file.empty();
  if (path_is_final) ExtendPath(environment, options.locations.home);
  if (!options.environment_file.empty()) TRY(SourceFile(options, evaluator, environment));
  CopyMatching(host, options.request.passed_variables(), environment);
  for (const auto& entry : policy.environment().defaults()) {
    environment.try_emplace(entry.first, entry.second);
  }
  // With no address, gh and others start a bus and a keyring of their own, which never end.
  if (policy.platform() == v1::PLATFORM_LINUX && !options.request.whole_environment()) {
    environment.try_emplace("DBUS_SESSION_BUS_ADDRESS",
                            Cat("unix:path=/run/user/", getuid(), "/bus"));
  }
  if (as_agent_safehouse || policy.platform() == v1::PLATFORM_DARWIN) {
    environment.try_emplace("APP_SANDBOX_CONTAINER_ID",
                            as_agent_safehouse ? "agent-safehouse" : "safehouse");
  }
  if (!options.request.whole_environment() && !path_is_final) {
    ExtendPath(environment, options.locations.home);
  }
  for (const auto& [name, value] : options.assignments) environment[name] = value;
  return environment;
}

}  // namespace safehouse
