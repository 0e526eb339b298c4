#include "sandbox/gateway/brokers/certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "lib/base/files.h"
#include "lib/policy/host_address.h"

namespace safehouse::gateway {
namespace {

using Certificate = std::shared_ptr<X509>;
using PrivateKey = std::shared_ptr<EVP_PKEY>;
using Extensions = std::vector<std::pair<int, std::string>>;

constexpr long kClockSkewSeconds = 3600;
// Programs read their trust store once, so a certificate has to last as long as a session may.
constexpr long kLifetimeSeconds = 30L * 24 * 3600;

Failure TlsSetupFailure() {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  return Fail(Cat("cannot set up TLS: ", reason == nullptr ? "unknown error" : reason));
}

PrivateKey NewKey() { return {EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free}; }

// Self-signed if `issuer` is null.
Result<Certificate> Issue(const std::string& subject, EVP_PKEY* key, const Extensions& extensions,
                          X509* issuer, EVP_PKEY* issuer_key) {
  Certificate certificate(X509_new(), X509_free);
  X509* made = certificate.get();
  if (issuer == nullptr) issuer = made;
  const std::shared_ptr<X509_NAME> name(X509_NAME_new(), X509_NAME_free);
  uint64_t serial = 0;
  bool good = made != nullptr && key != nullptr && name &&
              X509_set_version(made, X509_VERSION_3) == 1 &&
              RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1 &&
              ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial | 1) == 1 &&
              X509_gmtime_adj(X509_getm_notBefore(made), -kClockSkewSeconds) != nullptr &&
              X509_gmtime_adj(X509_getm_notAfter(made), kLifetimeSeconds) != nullptr &&
              X509_NAME_add_entry_by_NID(name.get(), NID_commonName, MBSTRING_ASC,
                                         reinterpret_cast<const unsigned char*>(subject.c_str()),
                                         -1, -1, 0) == 1 &&
              X509_set_subject_name(made, name.get()) == 1 &&
              X509_set_issuer_name(made, X509_get_subject_name(issuer)) == 1 &&
              X509_set_pubkey(made, key) == 1;
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, made, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    if (!good) break;
    X509_EXTENSION* extension = X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str());
    good = extension != nullptr && X509_add_ext(made, extension, -1) == 1;
    X509_EXTENSION_free(extension);
  }
  if (!good || X509_sign(made, issuer_key, EVP_sha256()) <= 0) return TlsSetupFailure();
  return certificate;
}

// Chooses no protocol, which means HTTP/1.1. A client that offers HTTP/2 alone would hang up later
// without a word, so its handshake fails instead.
int RefuseOnlyHttp2(SSL* /*tls*/, const unsigned char** /*chosen*/, unsigned char* /*size*/,
                    const unsigned char* offer, unsigned size, void* /*unused*/) {
  const std::string_view offered(reinterpret_cast<const char*>(offer), size);
  return offered.ends_with("\x02h2") && offered.find("http/1.") == std::string_view::npos
             ? SSL_TLSEXT_ERR_ALERT_FATAL
             : SSL_TLSEXT_ERR_NOACK;
}

Result<TlsContext> NewContext(const SSL_METHOD* method) {
  TlsContext context(SSL_CTX_new(method), SSL_CTX_free);
  if (!context) return TlsSetupFailure();
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_alpn_select_cb(context.get(), RefuseOnlyHttp2, nullptr);
  // HTTP's own framing shows a cut, and many peers close without saying so.
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE);
  return context;
}

std::string ToPem(X509* certificate) {
  const std::shared_ptr<BIO> memory(BIO_new(BIO_s_mem()), BIO_free);
  PEM_write_bio_X509(memory.get(), certificate);
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &bytes);
  return {bytes, static_cast<size_t>(size)};
}

std::vector<Certificate> FromPem(const std::string& pem) {
  const std::shared_ptr<BIO> memory(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())),
                                    BIO_free);
  std::vector<Certificate> certificates;
  while (X509* read = PEM_read_bio_X509_AUX(memory.get(), nullptr, nullptr, nullptr)) {
    certificates.emplace_back(read, X509_free);
  }
  return certificates;
}

}  // namespace

Result<SessionAuthority> SessionAuthority::Create(const std::string& session,
                                                  const Strings& hosts) {
  const PrivateKey authority_key = NewKey();
  const PrivateKey server_key = NewKey();
  // Strict verifiers, such as Python 3.13, insist on the key identifiers and usages.
  const Extensions authority_extensions{
      {NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
      {NID_key_usage, "critical,keyCertSign,cRLSign"},
      {NID_subject_key_identifier, "hash"},
      {NID_name_constraints, Cat("permitted;DNS:", Join(hosts, ",permitted;DNS:"))}};
  const Certificate root = TRY(Issue(Cat("Safehouse session ", session), authority_key.get(),
                                     authority_extensions, nullptr, authority_key.get()));
  SessionAuthority authority;
  authority.certificate_pem_ = ToPem(root.get());
  for (const std::string& host : hosts) {
    const Extensions extensions{{NID_basic_constraints, "critical,CA:FALSE"},
                                {NID_key_usage, "critical,digitalSignature"},
                                {NID_ext_key_usage, "serverAuth"},
                                {NID_subject_key_identifier, "hash"},
                                {NID_authority_key_identifier, "keyid:always"},
                                {NID_subject_alt_name, Cat("DNS:", host)}};
    const std::string subject = host.size() <= ub_common_name ? host : "Safehouse broker";
    const Certificate leaf =
        TRY(Issue(subject, server_key.get(), extensions, root.get(), authority_key.get()));
    const TlsContext context = TRY(NewContext(TLS_server_method()));
    if (SSL_CTX_use_certificate(context.get(), leaf.get()) != 1 ||
        SSL_CTX_use_PrivateKey(context.get(), server_key.get()) != 1) {
      return TlsSetupFailure();
    }
    authority.servers_[host] = context;
  }
  return authority;
}

SSL* SessionAuthority::NewServer(const std::string& host) const {
  SSL* tls = SSL_new(servers_.at(host).get());
  SSL_set_accept_state(tls);
  return tls;
}

TrustedRoots::TrustedRoots(std::string roots, const std::string& extra) {
  OPENSSL_init_ssl(OPENSSL_INIT_LOAD_CONFIG, nullptr);
  for (const char* path : {X509_get_default_cert_file(), "/etc/ssl/cert.pem"}) {
    if (roots.empty()) roots = ReadFile(path, 16 * kMebibyte).value_or("");
  }
  pem_ = Cat(roots, "\n", extra, "\n");
}

Result<SSL*> TrustedRoots::NewClient(const std::string& host) {
  if (!context_) {
    context_ = TRY(NewContext(TLS_client_method()));
    SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER, nullptr);
    for (const Certificate& root : FromPem(pem_)) {
      X509_STORE_add_cert(SSL_CTX_get_cert_store(context_.get()), root.get());
    }
  }
  std::unique_ptr<SSL, decltype(&SSL_free)> tls(SSL_new(context_.get()), SSL_free);
  if (!tls) return TlsSetupFailure();
  SSL_set_connect_state(tls.get());
  SSL_set_hostflags(tls.get(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  X509_VERIFY_PARAM* expected = SSL_get0_param(tls.get());
  const bool named = IpAddress::Parse(host)
                         ? X509_VERIFY_PARAM_set1_ip_asc(expected, host.c_str()) == 1
                         : X509_VERIFY_PARAM_set1_host(expected, host.data(), host.size()) == 1 &&
                               SSL_set_tlsext_host_name(tls.get(), host.c_str()) == 1;
  if (!named) return TlsSetupFailure();
  return tls.release();
}

}  // namespace safehouse::gateway
