#pragma once

#include <string>
#include <string_view>

#include "lib/base/result.h"

namespace safehouse {

// A git remote that a broker can reach: over SSH, HTTPS or HTTP.
struct RemoteUrl {
  static Result<RemoteUrl> Parse(std::string_view url);

  // "host/owner/name", the same for every way to reach one repository.
  std::string Repository() const;

  bool is_http = false;
  std::string user{};
  std::string host{};
  std::string port{};  // empty: the usual one
  std::string path{};  // as the server is given it
};

// Where gh finds the API of the GitHub at `host`.
std::string GitHubApiHost(const std::string& host);

// Git in a session is made to reach an HTTPS remote as this SSH user, and so calls the stand-in.
inline constexpr std::string_view kUserForHttp = "safehouse";

}  // namespace safehouse
