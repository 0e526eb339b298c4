#include "sandbox/launch/network/machine_settings.h"

#include "lib/base/percent.h"
#include "lib/base/process.h"
#include "lib/policy/host_name.h"

namespace safehouse {
namespace {

// From the first of `variables` that is set.
Result<> ReadProxy(std::initializer_list<const char*> variables, v1::UpstreamProxy& proxy) {
  for (const char* variable : variables) {
    std::string url(Trim(GetVariable(variable)));
    if (url.empty()) continue;
    if (url.find("://") == std::string::npos) url.insert(0, "http://");
    const auto server = ParseServerUrl(url);
    if (!server || !ToLower(url).starts_with("http://")) {
      return Fail(Cat(variable, " names a proxy that Safehouse cannot forward to"),
                  "set it to http://[USER:PASSWORD@]HOST:PORT, or unset it");
    }
    proxy.set_host(server->host);
    proxy.set_port(server->port);
    const std::string_view rest = std::string_view(url).substr(url.find("//") + 2);
    const size_t at = rest.substr(0, rest.find('/')).rfind('@');
    if (at != std::string_view::npos) proxy.set_credentials(PercentDecoded(rest.substr(0, at)));
    break;
  }
  return {};
}

}  // namespace

Result<> AdoptMachineSettings(v1::GatewayConfig& config) {
  TRY(ReadProxy({"http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"},
                *config.mutable_http_proxy()));
  TRY(ReadProxy({"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"},
                *config.mutable_https_proxy()));
  const std::string exempt = Cat(GetVariable("no_proxy"), ",", GetVariable("NO_PROXY"));
  for (const std::string& entry : SplitList(exempt, ',')) config.add_no_proxy(entry);
  return {};
}

}  // namespace safehouse
