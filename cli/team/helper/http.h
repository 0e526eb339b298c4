#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "lib/base/result.h"
#include "lib/base/strings.h"
#include "safehouse/v1/teams.pb.h"

namespace safehouse {

struct HttpReply {
  long status = 0;
  std::string body;
  std::string etag;
  int64_t retry_after_seconds = 0;
};

// Requests over one connection, under one deadline. Honours the proxy and CA variables.
class HttpClient {
 public:
  // It trusts `authorities`, which is PEM, or else `ca_file`, or else what the variables name.
  HttpClient(int timeout_seconds, const std::string& ca_file, const std::string& authorities = {});

  // HTTPS only, redirects included. With an `etag`, the status may be 304.
  Result<HttpReply> Get(const std::string& url, const std::string& etag);
  // Follows no redirect, since the headers may hold a token.
  Result<HttpReply> Post(const std::string& url, const Strings& headers, const std::string& body);

 private:
  Result<HttpReply> Perform(const std::string& url, const Strings& headers);

  std::unique_ptr<void, void (*)(void*)> handle_;
  std::chrono::steady_clock::time_point deadline_;
};

Result<v1::PostResponse> PostOverHttp(const v1::PostRequest& request);

}  // namespace safehouse
