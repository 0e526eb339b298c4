#include "sandbox/gateway/wire/credentials.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <array>

#include "lib/base/strings.h"
#include "safehouse/v1/gateway.pb.h"

namespace safehouse::gateway {
namespace {

using Base64Step = int (*)(unsigned char*, const unsigned char*, int);

std::string ApplyBase64(Base64Step step, std::string_view text) {
  std::string out(text.size() * 2 + 8, '\0');
  const int size =
      step(reinterpret_cast<unsigned char*>(out.data()),
           reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
  out.resize(static_cast<size_t>(std::max(size, 0)));
  return out;
}

std::optional<std::string> WithRealValue(const v1::BrokeredSecret& secret, std::string_view value) {
  const std::string& placeholder = secret.placeholder();
  if (value == placeholder) return secret.value();
  const size_t space = value.find(' ');
  const std::string scheme = ToLower(value.substr(0, space));
  if ((scheme == "bearer" || scheme == "token") && value.substr(space + 1) == placeholder) {
    return Cat(value.substr(0, space + 1), secret.value());
  }
  const std::string pair = DecodeBasic(value).value_or("");
  const size_t colon = pair.find(':');
  if (colon == std::string::npos) return {};
  const std::string user = pair.substr(0, colon);
  const std::string password = pair.substr(colon + 1);
  if (password == placeholder) return EncodeBasic(Cat(user, ":", secret.value()));
  if (user == placeholder) return EncodeBasic(Cat(secret.value(), ":", password));
  return {};
}

// A server may resolve these to a path outside the prefix that we matched.
bool MayLeavePrefix(std::string_view path) {
  const std::string lower = ToLower(path);
  constexpr std::array<std::string_view, 8> kMarks{"/..", "\\",  ";",   "#",
                                                   "%2e", "%2f", "%5c", "%25"};
  return std::any_of(kMarks.begin(), kMarks.end(),
                     [&](std::string_view mark) { return lower.find(mark) != std::string::npos; });
}

bool AllowsPath(const v1::SecretBinding& binding, std::string_view path) {
  if (binding.paths().empty()) return true;
  return !MayLeavePrefix(path) &&
         std::any_of(binding.paths().begin(), binding.paths().end(), [&](const std::string& root) {
           return path == root || path.starts_with(root.ends_with('/') ? root : root + "/");
         });
}

bool AllowsMethod(const v1::SecretBinding& binding, const HttpHead& request) {
  // TRACE answers with the request's own headers.
  const std::string method = ToLower(request.method);
  if (method == "trace" || method == "track") return false;
  if (binding.methods().empty()) return true;
  const size_t overrides = request.Count("x-http-method-override") +
                           request.Count("x-http-method") + request.Count("x-method-override");
  return overrides == 0 && Contains(binding.methods(), request.method);
}

}  // namespace

bool IsSameSecret(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string EncodeBasic(std::string_view credentials) {
  return Cat("Basic ", ApplyBase64(EVP_EncodeBlock, credentials));
}

std::optional<std::string> DecodeBasic(std::string_view header_value) {
  constexpr std::string_view kScheme = "basic ";
  if (ToLower(header_value.substr(0, kScheme.size())) != kScheme) return {};
  const std::string_view encoded = header_value.substr(kScheme.size());
  std::string decoded = ApplyBase64(EVP_DecodeBlock, encoded);
  // OpenSSL decodes padding as zero bytes.
  const size_t padding = encoded.size() - (encoded.find_last_not_of('=') + 1);
  if (padding >= decoded.size()) return {};
  decoded.resize(decoded.size() - padding);
  return decoded;
}

bool IsBoundTo(const v1::BrokeredSecret& secret, const Endpoint& endpoint) {
  return Contains(secret.binding().hosts(), endpoint.ToString());
}

Result<> InsertSecret(const v1::BrokeredSecret& secret, const Route& route, HttpHead& request) {
  if (!route.tls || !IsBoundTo(secret, route.endpoint)) return {};
  const v1::SecretBinding& binding = secret.binding();
  const std::string path = request.target.substr(0, request.target.find('?'));
  for (HttpHeader& header : request.headers) {
    if (!Contains(binding.headers(), ToLower(header.name))) continue;
    const auto real = WithRealValue(secret, header.value);
    if (!real) continue;
    if (!binding.paths().empty() && MayLeavePrefix(path)) {
      return Failure(
          {Cat("the secret ", binding.name(), " is bound to paths, and a server could read ",
               path.substr(0, 200), " as another"),
           "avoid `..`, `;`, `#`, a backslash, %2E, %2F, %5C and %25, or store the secret without "
           "--path",
           EACCES});
    }
    if (!AllowsMethod(binding, request) || !AllowsPath(binding, path)) {
      return Failure({Cat("the secret ", binding.name(), " is not for ",
                          request.method.substr(0, 32), " ", path.substr(0, 200)),
                      "see what it is bound to with `safehouse secret list`", EACCES});
    }
    header.value = *real;
  }
  return {};
}

}  // namespace safehouse::gateway
