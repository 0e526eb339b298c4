#include "sandbox/launch/network/session_variables.h"

#include <sys/utsname.h>

#include "lib/base/quoting.h"
#include "lib/policy/host_rules.h"
#include "sandbox/launch/git_environment.h"

namespace safehouse {
namespace {

// A shorter value would be found in text that has nothing to do with it.
constexpr size_t kMinRecognisableSecret = 8;

void OfferToGit(const v1::BrokeredSecret& secret, Environment& environment) {
  if (!Contains(secret.binding().headers(), "authorization")) return;
  for (const std::string& host : secret.binding().hosts()) {
    const std::string key = Cat("credential.https://", host, ".helper");
    // The empty value turns the user's helpers off, so that none stores the placeholder.
    SetGitOption(environment, key, "");
    SetGitOption(
        environment, key,
        Cat("!f() { echo username=x-access-token; echo password=", secret.placeholder(), "; }; f"));
  }
}

void HideRealValue(const v1::BrokeredSecret& secret, Environment& environment) {
  const std::string& real = secret.value();
  if (real.size() < kMinRecognisableSecret) return;
  for (auto& [name, text] : environment) {
    for (size_t at = 0; (at = text.find(real, at)) != std::string::npos;
         at += secret.placeholder().size()) {
      text.replace(at, real.size(), secret.placeholder());
    }
  }
}

// What a program calls a server of its own. The proxy would take these for the host's servers.
std::string NamesOfThisMachine(const v1::GatewayConfig& config) {
  std::string names = "localhost,127.0.0.1,::1,0.0.0.0,::,127.0.0.0/8";
  utsname machine{};
  if (config.own_namespace() && uname(&machine) == 0) {
    const auto name = ParseHostName(machine.nodename);
    if (name && AllowedPorts(config.policy(), *name).empty()) names += Cat(",", *name);
  }
  return names;
}

}  // namespace

void SetProxyVariables(const v1::GatewayConfig& config, const std::string& gateway_program,
                       Environment& environment) {
  const std::string login = config.own_namespace() ? "" : Cat("safehouse:", config.token(), "@");
  const std::string url = Cat("http://", login, "127.0.0.1:", config.proxy_port());
  for (const char* name : {"SAFEHOUSE_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY",
                           "http_proxy", "https_proxy", "all_proxy"}) {
    environment[name] = url;
  }
  environment["NO_PROXY"] = environment["no_proxy"] = NamesOfThisMachine(config);
  if (config.own_namespace()) return;
  environment.emplace("NODE_USE_ENV_PROXY", "1");
  if (config.policy().mode() != v1::NETWORK_MODE_ALLOWLIST) return;
  // ssh expands % in the command, and runs it through a shell.
  std::string program;
  for (const char c : ShellQuote(gateway_program)) program.append(c == '%' ? 2 : 1, c);
  std::string& ssh = environment["GIT_SSH_COMMAND"];
  ssh = Cat(ssh.empty() ? "ssh" : ssh, " -o ",
            ShellQuote(Cat("ProxyCommand=", program, " tunnel %h %p")));
}

void SetBrokerVariables(const v1::GatewayConfig& config, Environment& environment) {
  for (const v1::BrokeredSecret& secret : config.secrets()) {
    const v1::SecretBinding& binding = secret.binding();
    HideRealValue(secret, environment);
    for (const std::string& name : binding.variables()) environment[name] = secret.placeholder();
    OfferToGit(secret, environment);
    if (binding.base_url_variable().empty()) continue;
    environment[binding.base_url_variable()] =
        Cat("http://127.0.0.1:", config.proxy_port(), "/", config.token(), "/", binding.hosts(0));
  }
}

}  // namespace safehouse
