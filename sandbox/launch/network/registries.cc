#include "sandbox/launch/network/registries.h"

#include "lib/base/clock.h"
#include "lib/base/diagnostics.h"
#include "lib/base/paths.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/layers.h"
#include "lib/policy/pattern.h"
#include "lib/policy/rules.h"
#include "sandbox/launch/secrets/trusted_tools.h"
#include "sandbox/resolve/launch_history.h"

namespace safehouse {
namespace {

constexpr std::string_view kRegistryCacheFormat = "safehouse-registries 1";
// Catches a change in a file that RegistryTool::settings does not list.
constexpr int64_t kRegistryCacheMicros = int64_t{7} * 24 * 3600 * 1000000;
// No registry at all may be a passing failure.
constexpr int64_t kEmptyRegistryCacheMicros = int64_t{600} * 1000000;

struct RegistryTool {
  Strings question;
  std::string_view key;  // only lines of the answer that hold this count
  Strings settings;      // files
  std::string_view variable_prefix;
};

std::vector<RegistryTool> RegistryTools() {
  const Strings conda_settings{"~/.condarc", "~/.mambarc", "~/.conda/.condarc"};
  return {
      {{"npm", "config", "list", "--long", "--no-update-notifier", "--logs-max=0"},
       "registry = ",
       {"~/.npmrc"},
       "npm_config_"},
      {{"pip3", "config", "list"},
       "index-url=",
       {"~/.config/pip/pip.conf", "~/.pip/pip.conf", "~/Library/Application Support/pip/pip.conf",
        "/etc/pip.conf"},
       "pip_"},
      {{"apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"},
       "",
       {"/etc/apt/sources.list", "/etc/apt/sources.list.d"},
       "apt_"},
      {{"conda", "config", "--show", "channel_alias", "channels", "default_channels"},
       "",
       conda_settings,
       "conda"},
      {{"micromamba", "config", "list", "--all", "channel_alias", "channels"},
       "",
       conda_settings,
       "mamba"},
  };
}

// Changes whenever the tool's answer might.
std::string SettingsDigest(const RegistryTool& tool, const Strings& files,
                           const Environment& environment) {
  std::string facts;
  for (const std::string& file : files) {
    struct stat status {};
    if (stat(file.c_str(), &status) != 0) continue;
    facts += Cat(file, ":", status.st_ino, ":", status.st_size, ":", status.st_ctime, "\n");
  }
  for (const auto& [name, value] : environment) {
    if (ToLower(name).starts_with(tool.variable_prefix)) facts += Cat(name, "=", value, "\n");
  }
  return StableDigest(facts);
}

// Nothing if a session could have chosen the answer, or the code that gives it.
std::optional<Strings> AskTool(const RegistryTool& tool, const Strings& settings,
                               const v1::Policy& policy, std::string_view state_directory) {
  const Evaluator evaluator(policy);
  ProcessSpec spec = TrustedToolSpec(tool.question, evaluator, state_directory);
  const auto program = FindProgram(tool.question.front(), spec.environment->at("PATH"));
  if (!program) return std::nullopt;
  Strings files = settings;
  files.push_back(*program);
  for (const std::string& file : files) {
    const auto real = RealPath(file);
    if (!real || !(evaluator.CanWrite(*real) || SessionMayHaveWritten(state_directory, *real)))
      continue;
    PrintWarning(Cat(tool.question.front(),
                     "'s registries are not allowed, since the session can "
                     "write ",
                     AbbreviateHome(*real, policy.home())),
                 "name them with --allow-host");
    return std::nullopt;
  }
  spec.new_session = true;
  const auto answer = CaptureProcess(spec, {.timeout_seconds = 20});
  return answer ? ServersIn(answer->out, tool.key) : Strings();
}

// The cache is its format, the digest of the settings, when it expires, then a server a line.
std::optional<Strings> ReadRegistryCache(const std::string& path, const std::string& digest) {
  Strings lines = SplitList(ReadFile(path).value_or(""), '\n');
  if (lines.size() < 3 || lines[0] != kRegistryCacheFormat || lines[1] != digest ||
      ParseInteger(lines[2]).value_or(0) < NowMicros()) {
    return std::nullopt;
  }
  return Strings(lines.begin() + 3, lines.end());
}

Strings ServersOf(const RegistryTool& tool, const v1::Policy& policy, const Locations& locations,
                  const Environment& environment) {
  const auto program = FindProgram(tool.question.front(), GetVariable("PATH"));
  if (!program) return {};
  Strings settings;
  for (const std::string& file : tool.settings)
    settings.push_back(ExpandHome(file, locations.home));
  Strings watched = settings;
  watched.push_back(*program);
  const std::string digest = SettingsDigest(tool, watched, environment);
  const std::string directory = JoinPath(locations.state_directory, "registries");
  const std::string cache = JoinPath(directory, tool.question.front());
  if (auto cached = ReadRegistryCache(cache, digest)) return *cached;
  const auto servers = AskTool(tool, settings, policy, locations.state_directory);
  // If this fails, the next launch asks again.
  if (servers && MakeDirectories(directory)) {
    const int64_t expiry =
        NowMicros() + (servers->empty() ? kEmptyRegistryCacheMicros : kRegistryCacheMicros);
    std::ignore = WriteFileAtomically(cache, Cat(kRegistryCacheFormat, "\n", digest, "\n", expiry,
                                                 "\n", Join(*servers, "\n"), "\n"));
  }
  return servers.value_or(Strings{});
}

// A variable that says where a model's provider or a package mirror is, and that the session gets.
bool NamesAServer(const v1::EnvironmentPolicy& policy, std::string_view variable) {
  const auto matches = [&](std::string_view pattern) { return MatchesName(pattern, variable); };
  return std::ranges::any_of(Split("*_BASE_URL *_API_BASE *_INDEX_URL *_INDEX GOPROXY", ' '),
                             matches) &&
         std::ranges::any_of(policy.settings(), matches);
}

void AllowServer(v1::HostRule rule, std::string_view source, v1::NetworkPolicy& network) {
  rule.set_layer(layer::kToolchains);
  rule.set_may_be_private(true);
  *rule.mutable_origin() = MakeOrigin(source);
  *network.add_hosts() = std::move(rule);
}

}  // namespace

Strings ServersIn(std::string_view answer, std::string_view key) {
  Strings servers;
  for (std::string_view line : SplitLines(answer)) {
    if (line.starts_with(';') || line.find(key) == std::string_view::npos) continue;
    for (size_t at = 0; (at = line.find("http")) != std::string_view::npos;) {
      line.remove_prefix(at);
      const std::string_view url = line.substr(0, line.find_first_of(" \t\"'\\,|"));
      line.remove_prefix(url.size());
      const auto server = ParseServerUrl(url);
      const bool is_url = url.starts_with("http://") || url.starts_with("https://");
      if (is_url && server && !Contains(servers, server->ToString())) {
        servers.push_back(server->ToString());
      }
    }
  }
  return servers;
}

void AddRegistryHosts(const v1::Policy& policy, const Locations& locations,
                      v1::NetworkPolicy& network) {
  const Environment environment = CurrentEnvironment();
  for (const RegistryTool& tool : RegistryTools()) {
    for (const std::string& server : ServersOf(tool, policy, locations, environment)) {
      const auto rule = ParseHostRule(server);
      if (rule) AllowServer(*rule, Cat("builtin:registry of ", tool.question.front()), network);
    }
  }
  for (const auto& [name, value] : environment) {
    if (!NamesAServer(policy.environment(), name)) continue;
    for (const std::string& server : ServersIn(value, "")) {
      // The host's own loopback and bare addresses are only ever opened by a rule that names them.
      const auto rule = ParseHostRule(server);
      if (rule && IsDomainName(rule->host())) AllowServer(*rule, Cat("builtin:$", name), network);
    }
  }
}

}  // namespace safehouse
