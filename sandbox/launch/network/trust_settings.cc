#include "sandbox/launch/network/trust_settings.h"

#include <array>

#include "lib/base/diagnostics.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "sandbox/resolve/launch_history.h"

namespace safehouse {
namespace {

constexpr size_t kMaxCertificateFileBytes = 4 * kMebibyte;

struct TrustVariable {
  const char* name;
  std::string_view setting;  // the last part of the key that it overrides, in lower case
  // Otherwise its tool falls back on a variable that is, and a project's own setting still counts.
  bool is_always_set = false;
};

constexpr auto kTrustVariables = std::to_array<TrustVariable>({
    {"SSL_CERT_FILE", "", true},
    {"CURL_CA_BUNDLE", "", true},
    {"REQUESTS_CA_BUNDLE", "", true},
    {"NODE_EXTRA_CA_CERTS", "", true},
    {"DENO_CERT", "", true},
    {"GIT_SSL_CAINFO", "sslcainfo", true},
    {"PIP_CERT", "cert", true},
    {"CARGO_HTTP_CAINFO", "cainfo", true},
    {"npm_config_cafile", "cafile"},
    {"pnpm_config_cafile", "cafile"},
    {"NPM_CONFIG_CAFILE", ""},
    {"YARN_HTTPS_CA_FILE_PATH", "httpscafilepath"},
    {"CONDA_SSL_VERIFY", "ssl_verify"},
    {"BUNDLE_SSL_CA_CERT", "bundle_ssl_ca_cert"},
    {"AWS_CA_BUNDLE", "ca_bundle"},
    {"CODEX_CA_CERTIFICATE", ""},
});

// As OpenSSL reads SSL_CERT_DIR: a list of folders, whose files are named HASH.0.
Strings HashedCertificatesIn(const std::string& folders) {
  Strings files;
  for (const std::string& folder : SplitList(folders, ':')) {
    const auto entries = ListDirectory(folder);
    if (!entries) continue;
    for (const DirectoryEntry& entry : *entries) {
      if (entry.name.ends_with(".0")) files.push_back(JoinPath(folder, entry.name));
    }
  }
  return files;
}

// Adds the files that the user's variables and settings name. As in the tools that read them, one
// that is missing is no error.
void AddUsersAuthorities(const v1::NetworkPolicy& network, std::string_view state_directory,
                         Trust& trust) {
  const bool has_broker = !network.secrets().empty();
  Strings added;
  const auto add = [&](const std::string& file, std::string& pem) {
    if (Contains(added, file)) return true;
    if (file.empty()) return false;
    const auto real = RealPath(file);
    if (!real || FileType(*real) != S_IFREG) return false;
    // The broker sends real keys to whoever these vouch for.
    if (has_broker && SessionMayHaveWritten(state_directory, *real)) {
      PrintWarning(Cat("not trusting ", file, ": a session could have written it"),
                   "if you mean to trust it, name it in [network] ca_file");
      return false;
    }
    const auto certificates = ReadCertificates(*real);
    if (!certificates) return false;
    pem += *certificates;
    added.push_back(file);
    return true;
  };
  add(GetVariable("SSL_CERT_FILE"), trust.roots);
  for (const TrustVariable& variable : kTrustVariables) {
    const std::string file = GetVariable(variable.name);
    if (add(file, trust.extra_roots) || variable.is_always_set)
      trust.variables[variable.name] = file;
  }
  for (const v1::ToolAuthority& authority : network.tool_authorities()) {
    if (add(authority.file(), trust.extra_roots)) trust.variables.try_emplace(authority.variable());
  }
  // The session's programs still read these folders themselves, but the broker does not.
  if (!has_broker) return;
  for (const std::string& file : HashedCertificatesIn(GetVariable("SSL_CERT_DIR"))) {
    add(file, trust.extra_roots);
  }
}

}  // namespace

void NoteTrustSetting(std::string_view key, std::string_view file, v1::NetworkPolicy& network) {
  const std::string name = ToLower(key.substr(key.rfind('.') + 1));
  for (const TrustVariable& variable : kTrustVariables) {
    if (name.empty() || variable.setting != name) continue;
    v1::ToolAuthority& authority = *network.add_tool_authorities();
    authority.set_variable(variable.name);
    authority.set_file(std::string(file));
  }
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

Result<Trust> GatherTrust(const v1::NetworkPolicy& network, std::string_view state_directory) {
  Trust trust;
  const bool has_broker = !network.secrets().empty();
  for (const std::string& file : network.ca_files()) {
    const auto certificates = ReadCertificates(file);
    if (certificates) {
      trust.extra_roots += *certificates;
    } else if (has_broker || network.mode() == v1::NETWORK_MODE_ALLOWLIST) {
      return Failure(certificates.error());
    } else {
      PrintWarning(certificates.error().cause, "correct [network] ca_file");
    }
  }
  if (has_broker || !trust.extra_roots.empty())
    AddUsersAuthorities(network, state_directory, trust);
  return trust;
}

std::string BundleOf(const Trust& trust) {
  std::string roots = trust.roots;
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (roots.empty()) roots = ReadFile(path, kMaxCertificateFileBytes).value_or("");
  }
  return Cat(roots, "\n", trust.extra_roots);
}

void SetTrustVariables(const Trust& trust, const std::string& bundle, bool has_broker,
                       Environment& environment) {
  environment["SAFEHOUSE_CA_BUNDLE"] = bundle;
  for (const auto& [name, file] : trust.variables) {
    std::string& value = environment[name];
    if (has_broker || value.empty() || value == file) value = bundle;
  }
}

}  // namespace safehouse
