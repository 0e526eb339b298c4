#include "sandbox/launch/network/machine_settings.h"

#include <cstdlib>

#include "lib/policy/host_name.h"
#include "sandbox/launch/network/trust_settings.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

FUZZ_CHECK(ProxyVariable) {
  // setenv would keep every value for ever.
  static std::string variable;
  unsetenv("http_proxy");
  variable = Cat("http_proxy=", bytes);
  putenv(variable.data());
  v1::GatewayConfig config;
  const bool adopted = AdoptMachineSettings(config).has_value();
  unsetenv("http_proxy");
  const std::string& host = config.http_proxy().host();
  REQUIRE(!adopted || host.empty() || ParseHostName(host).value() == host);
}

// The session reads the result, so no key gets through, whatever comes before it.
FUZZ_CHECK(CertificateFile) {
  const std::string key(8192, 'k');
  const auto certificates = ReadCertificates(
      fuzz::WriteScratch("ca.pem", Cat(bytes, "\n-----BEGIN PRIVATE KEY-----\n", key, "\n")));
  REQUIRE(certificates.value_or("").size() < key.size());
}

}  // namespace
}  // namespace safehouse
