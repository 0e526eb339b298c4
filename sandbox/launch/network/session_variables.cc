#include "sandbox/launch/network/session_variables.h"

#include "lib/base/quoting.h"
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

}  // namespace

void SetProxyVariables(const v1::GatewayConfig& config, const std::string& gateway_program,
                       Environment& environment) {
  const std::string login = config.own_namespace() ? "" : Cat("safehouse:", config.token(), "@");
  const std::string url = Cat("http://", login, "127.0.0.1:", config.proxy_port());
  for (const char* name : {"SAFEHOUSE_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY",
                           "http_proxy", "https_proxy", "all_proxy"}) {
    environment[name] = url;
  }
  environment["NO_PROXY"] = environment["no_proxy"] = "localhost,127.0.0.1,::1";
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

void SetBrokerVariables(const v1::GatewayConfig& config, const std::string& bundle,
                        Environment& environment) {
  for (const char* name : {"SAFEHOUSE_CA_BUNDLE", "SSL_CERT_FILE", "CURL_CA_BUNDLE",
                           "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
                           "PIP_CERT", "CARGO_HTTP_CAINFO", "DENO_CERT"}) {
    environment[name] = bundle;
  }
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
