#include "lib/policy/host_name.h"

#include "lib/base/git_formats.h"
#include "lib/base/quoting.h"
#include "lib/base/strings.h"
#include "lib/policy/host_address.h"

namespace safehouse {
namespace {

constexpr size_t kMaxHostBytes = 253;
constexpr size_t kMaxLabelBytes = 63;
constexpr std::string_view kDecimalDigits = "0123456789";

Failure BadHost(std::string_view text, std::string_view why) {
  return Fail(Cat("\"", Printable(text.substr(0, kMaxHostBytes)), "\" is not a valid host: ", why),
              "write HOST or HOST:PORT, such as api.example.com or git.example.com:22");
}

bool ConsistsOf(std::string_view text, std::string_view characters) {
  return text.find_first_not_of(characters) == std::string_view::npos;
}

// Resolvers read "2130706433", "0x7f.1" and "127.1" as addresses.
bool IsNumericLabel(std::string_view label) {
  return ConsistsOf(label, kDecimalDigits) ||
         (label.starts_with("0x") && ConsistsOf(label.substr(2), "0123456789abcdef"));
}

struct HostAndPort {
  std::string_view host;
  uint16_t port = 0;
};

Result<HostAndPort> SplitPort(std::string_view text) {
  if (text.find("://") != std::string_view::npos) return BadHost(text, "it is a URL");
  size_t end = std::min(text.find(':'), text.size());
  std::string_view host = text.substr(0, end);
  if (text.starts_with('[')) {
    end = text.find(']');
    if (end == std::string_view::npos) return BadHost(text, "its bracket is not closed");
    host = text.substr(1, end++ - 1);
    if (!Contains(host, ':')) return BadHost(text, "brackets are for IPv6 addresses");
  } else if (text.find(':') != text.rfind(':')) {
    return BadHost(text, "an IPv6 address needs brackets");
  }
  if (end == text.size()) return HostAndPort{host};
  const std::string_view digits = text.substr(end + 1);
  const int64_t port = ConsistsOf(digits, kDecimalDigits) ? ParseInteger(digits).value_or(0) : 0;
  if (text[end] != ':' || port < 1 || port > UINT16_MAX) {
    return BadHost(text, "a port is a number from 1 to 65535");
  }
  return HostAndPort{host, static_cast<uint16_t>(port)};
}

uint16_t PortOfScheme(std::string_view scheme) {
  if (scheme == "https") return 443;
  if (scheme == "http") return 80;
  if (scheme == "git") return 9418;
  return scheme == "ssh" || scheme == "git+ssh" || scheme == "ssh+git" ? 22 : 0;
}

}  // namespace

Result<std::string> ParseHostName(std::string_view text) {
  if (text.size() > kMaxHostBytes + 1) return BadHost(text, "it is too long");
  if (const auto address = IpAddress::Parse(text)) {
    const std::string canonical = address->ToString();
    return canonical == "127.0.0.1" || canonical == "::1" ? std::string(kLocalhost) : canonical;
  }
  std::string name = ToLower(text);
  if (name.ends_with('.')) name.pop_back();
  if (name.size() > kMaxHostBytes) return BadHost(text, "it is too long");
  if (!ConsistsOf(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.")) {
    return BadHost(text, "a name has only ASCII letters, digits, hyphens and dots");
  }
  const std::vector<std::string_view> labels = Split(name, '.');
  for (const std::string_view label : labels) {
    if (label.empty()) return BadHost(text, "a part of it is empty");
    if (label.size() > kMaxLabelBytes) return BadHost(text, "a part of it is too long");
    if (label.starts_with('-')) return BadHost(text, "a part of it starts with a hyphen");
  }
  if (IsNumericLabel(labels.back())) {
    return BadHost(text, "an IPv4 address is four decimal numbers without leading zeros");
  }
  return name;
}

std::string Endpoint::ToString() const {
  const std::string name = Contains(host, ':') ? Cat("[", host, "]") : host;
  return port == 0 ? name : Cat(name, ":", port);
}

Result<Endpoint> ParseEndpoint(std::string_view text, uint16_t default_port) {
  const HostAndPort parts = TRY(SplitPort(text));
  std::string host = TRY(ParseHostName(parts.host));
  return Endpoint{std::move(host), parts.port == 0 ? default_port : parts.port};
}

Result<Endpoint> ParseEndpointPattern(std::string_view text) {
  const HostAndPort parts = TRY(SplitPort(text));
  if (!Contains(parts.host, '*')) return ParseEndpoint(text);
  if (parts.host == "*") return Endpoint{"*", parts.port};
  if (!parts.host.starts_with("*.") || parts.host.rfind('*') != 0) {
    return BadHost(text, "`*` may stand only for the whole first part, as in *.example.com");
  }
  const std::string domain = TRY(ParseHostName(parts.host.substr(2)));
  if (!IsDomainName(domain)) return BadHost(text, "`*.` needs a domain name after it");
  return Endpoint{Cat("*.", domain), parts.port};
}

Result<Endpoint> ParseServerUrl(std::string_view url) {
  const size_t scheme_end = url.find("://");
  const bool has_scheme = scheme_end != std::string_view::npos;
  const uint16_t port = PortOfScheme(has_scheme ? ToLower(url.substr(0, scheme_end)) : "ssh");
  std::string_view authority = has_scheme ? url.substr(scheme_end + 3) : url;
  authority = authority.substr(0, authority.find_first_of("/?#"));
  // The URL itself may hold a password, so no message repeats it.
  const Failure no_server = Fail("the URL names no http, https, ssh or git server");
  if (port == 0 || Contains(authority, '\\')) return no_server;
  if (!has_scheme) {
    const size_t colon = FindColonAfterHost(authority);
    if (colon == std::string_view::npos || authority.substr(colon).starts_with("::")) {
      return no_server;
    }
    authority = authority.substr(0, colon);
  }
  auto server = ParseEndpoint(authority.substr(authority.rfind('@') + 1), port);
  if (!server) return no_server;
  return server;
}

bool IsDomainName(std::string_view host) { return host != kLocalhost && !IpAddress::Parse(host); }

bool MatchesHost(std::string_view pattern, std::string_view host) {
  if (!pattern.starts_with('*')) return pattern == host;
  return host.ends_with(pattern.substr(1)) && IsDomainName(host);
}

}  // namespace safehouse
