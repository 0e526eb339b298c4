#include "sandbox/launch/network/trust_settings.h"

#include <array>

#include "lib/base/strings.h"

namespace safehouse {
namespace {

struct TrustSetting {
  std::string_view name;  // the last part of the key, in lower case
  std::string_view variable;
};

constexpr auto kTrustSettings = std::to_array<TrustSetting>({
    {"cafile", "npm_config_cafile"},
    {"sslcainfo", "GIT_SSL_CAINFO"},
    {"cert", "PIP_CERT"},
    {"cainfo", "CARGO_HTTP_CAINFO"},
    {"ssl_verify", "CONDA_SSL_VERIFY"},
    {"httpscafilepath", "YARN_HTTPS_CA_FILE_PATH"},
    {"bundle_ssl_ca_cert", "BUNDLE_SSL_CA_CERT"},
    {"ca_bundle", "AWS_CA_BUNDLE"},
});

}  // namespace

void NoteTrustSetting(std::string_view key, std::string_view file, v1::NetworkPolicy& network) {
  const std::string name = ToLower(key.substr(key.rfind('.') + 1));
  for (const TrustSetting& setting : kTrustSettings) {
    if (setting.name != name) continue;
    v1::ToolAuthority& authority = *network.add_tool_authorities();
    authority.set_variable(std::string(setting.variable));
    authority.set_file(std::string(file));
  }
}

}  // namespace safehouse
