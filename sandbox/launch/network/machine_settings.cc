#include "sandbox/launch/network/machine_settings.h"

#include "lib/base/files.h"
#include "lib/base/percent.h"
#include "lib/base/process.h"
#include "lib/policy/host_name.h"

namespace safehouse {
namespace {

constexpr size_t kMaxCertificateFileBytes = 4 * kMebibyte;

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

Result<std::string> ReadCertificates(const std::string& path) {
  const std::string text = TRY(ReadFile(path, kMaxCertificateFileBytes));
  if (text.find("CERTIFICATE-----") == std::string::npos) {
    return Fail(Cat(path, " holds no PEM certificate"),
                "convert it with `openssl x509 -inform der -in FILE`");
  }
  // Only the certificates: the session reads the result, and such a file may hold a key as well.
  std::string certificates;
  bool inside = false;
  for (const std::string_view raw : SplitLines(text)) {
    const std::string_view line = Trim(raw);
    if (line.starts_with("-----BEGIN ")) inside = line.ends_with("CERTIFICATE-----");
    if (inside && !line.empty()) certificates += Cat(line, "\n");
    if (line.starts_with("-----END ")) inside = false;
  }
  return certificates;
}

}  // namespace

Result<> AdoptMachineSettings(v1::GatewayConfig& config) {
  TRY(ReadProxy({"http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"},
                *config.mutable_http_proxy()));
  TRY(ReadProxy({"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"},
                *config.mutable_https_proxy()));
  const std::string exempt = Cat(GetVariable("no_proxy"), ",", GetVariable("NO_PROXY"));
  for (const std::string& entry : SplitList(exempt, ',')) config.add_no_proxy(entry);

  for (const std::string& file : config.policy().ca_files()) {
    *config.mutable_extra_roots() += TRY(ReadCertificates(file));
  }
  if (config.secrets().empty()) return {};
  // The broker's bundle replaces these variables, so it has to hold what they did. As in the tools
  // that read them, a file that is missing is no error.
  config.set_roots(ReadCertificates(GetVariable("SSL_CERT_FILE")).value_or(""));
  for (const char* variable :
       {"NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"}) {
    *config.mutable_extra_roots() += ReadCertificates(GetVariable(variable)).value_or("");
  }
  return {};
}

}  // namespace safehouse
