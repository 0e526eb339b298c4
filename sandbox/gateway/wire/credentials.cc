#include "sandbox/gateway/wire/credentials.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <array>

#include "lib/base/paths.h"
#include "lib/base/percent.h"
#include "lib/base/strings.h"
#include "lib/policy/pattern.h"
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

// A server may resolve these to a path other than the one that we matched.
bool MayLeavePrefix(std::string_view path) {
  const std::string decoded = PercentDecoded(path);
  const auto has = [](const std::string& text, std::string_view mark) {
    return text.find(mark) != std::string::npos;
  };
  return has(decoded, "/..") || has(decoded + "/", "/./") || has(decoded, "\\") ||
         has(Cat(path), ";") || has(Cat(path), "#") || has(ToLower(path), "%2e") ||
         has(ToLower(path), "%25");
}

// npm writes the slash after a scope as %2f, so that may end the root's last name too.
bool IsUnder(std::string_view path, std::string_view root) {
  const auto names = Split(path, '/');
  const auto wanted = Split(root.substr(0, root.size() - (root.ends_with('/') ? 1 : 0)), '/');
  if (names.size() < wanted.size() + (root.ends_with('/') ? 1 : 0)) return false;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const size_t slash = ToLower(names[i]).find("%2f");
    const bool is_last = i + 1 == wanted.size();
    if (slash != std::string::npos && !is_last) return false;
    const std::string_view name = names[i].substr(0, slash);
    if (wanted[i] == "*" ? name.empty() : name != wanted[i]) return false;
  }
  return true;
}

// However a server reads the path: decoded or not, in any letter case, with slashes doubled.
bool IsDenied(const v1::RequestRule& deny, const HttpHead& request, std::string_view path) {
  const std::string pattern = ToLower(Join(PathComponents(deny.path()), "/"));
  const auto matches = [&](std::string_view spelling) {
    return MatchesPathOrAncestor(pattern, ToLower(Join(PathComponents(spelling), "/")));
  };
  // GitLab splits first, so that an encoded slash stays within its name.
  Strings names = Mapped(Split(path, '/'), PercentDecoded);
  for (std::string& name : names) std::ranges::replace(name, '/', '%');
  const bool is_get = request.method == "HEAD" && deny.method() == "GET";
  return (deny.method().empty() || is_get || ToLower(deny.method()) == ToLower(request.method)) &&
         (matches(path) || matches(PercentDecoded(path)) || matches(Join(names, "/")));
}

bool IsBoundToPaths(const v1::SecretBinding& binding) {
  const auto has_path = [](const v1::RequestRule& rule) { return rule.path() != "/"; };
  return !binding.paths().empty() || std::ranges::any_of(binding.allow(), has_path) ||
         std::ranges::any_of(binding.deny(), has_path);
}

bool AllowsRequest(const v1::SecretBinding& binding, const HttpHead& request,
                   std::string_view path) {
  if (EchoesHeaders(request)) return false;
  const bool limits_methods =
      !binding.methods().empty() || !binding.allow().empty() || !binding.deny().empty();
  const size_t overrides = request.Count("x-http-method-override") +
                           request.Count("x-http-method") + request.Count("x-method-override");
  const std::string query =
      "&" + PercentDecoded(std::string_view(request.target)
                               .substr(std::min(path.size() + 1, request.target.size())));
  if (limits_methods && (overrides != 0 || query.find("&_method=") != std::string::npos))
    return false;
  const auto is_under = [&](const std::string& root) { return IsUnder(path, root); };
  const auto allows = [&](const v1::RequestRule& rule) {
    return (rule.method().empty() || rule.method() == request.method) && is_under(rule.path());
  };
  const auto denies = [&](const v1::RequestRule& rule) { return IsDenied(rule, request, path); };
  return (binding.methods().empty() || Contains(binding.methods(), request.method)) &&
         (binding.paths().empty() || std::ranges::any_of(binding.paths(), is_under)) &&
         (binding.allow().empty() || std::ranges::any_of(binding.allow(), allows)) &&
         std::ranges::none_of(binding.deny(), denies);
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
    if (IsBoundToPaths(binding) && MayLeavePrefix(path)) {
      return Failure(
          {Cat("the secret ", binding.name(), " is bound to paths, and a server could read ",
               path.substr(0, 200), " as another"),
           "avoid `.`, `..`, `;`, `#`, a backslash, %2E and %25, or bind the secret to no path",
           EACCES});
    }
    if (!AllowsRequest(binding, request, path)) {
      return Failure({Cat("the secret ", binding.name(), " is not for ",
                          request.method.substr(0, 32), " ", path.substr(0, 200)),
                      "see what it is bound to with `safehouse secret list`", EACCES});
    }
    header.value = *real;
  }
  return {};
}

bool EchoesHeaders(const HttpHead& request) {
  const std::string method = ToLower(request.method);
  return method == "trace" || method == "track";
}

}  // namespace safehouse::gateway
