#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lib/base/result.h"

// The one reader of host names: for policies, flags, proxy requests, TLS and DNS alike. Whatever
// two resolvers could read differently is refused.
namespace safehouse {

inline constexpr std::string_view kLocalhost = "localhost";

// A DNS name in lower case without its trailing dot, or an address in its one canonical spelling.
// 127.0.0.1 and ::1 become "localhost".
Result<std::string> ParseHostName(std::string_view text);

struct Endpoint {
  std::string host;   // as ParseHostName returns it
  uint16_t port = 0;  // 0: none was given

  // "host:port", "[v6]:port", or without a port the host alone.
  std::string ToString() const;
  bool operator==(const Endpoint&) const = default;
};

// HOST, HOST:PORT, [V6] or [V6]:PORT.
Result<Endpoint> ParseEndpoint(std::string_view text, uint16_t default_port = 0);

// As ParseEndpoint, and the host may be "*.NAME" or "*".
Result<Endpoint> ParseEndpointPattern(std::string_view text);

// The server in an http, https, ssh or git URL, or in git's USER@HOST:PATH. Fails for a local path.
Result<Endpoint> ParseServerUrl(std::string_view url);

// False for an address and for "localhost".
bool IsDomainName(std::string_view host);

// True if `pattern` matches `host`, or all that `host` matches when that is a pattern too.
bool MatchesHost(std::string_view pattern, std::string_view host);

}  // namespace safehouse
