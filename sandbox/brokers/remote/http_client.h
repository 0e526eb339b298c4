#pragma once

#include <curl/curl.h>

#include <functional>
#include <memory>
#include <string>

#include "lib/base/result.h"
#include "lib/base/strings.h"

namespace safehouse::broker {

// Talks to one server, with the proxy and the certificates of the user's own git settings. It
// follows no redirect.
class HttpClient {
 public:
  struct Request {
    std::string method;
    std::string url;
    Strings headers{};
    std::string body{};
    int rest_of_body = -1;  // read to its end
    // Gets the body of a success as it comes. Otherwise that is in the response.
    std::function<bool(std::string_view)> sink{};
  };
  struct Response {
    long status = 0;
    Strings headers;
    std::string body;
    std::string redirect;
  };

  explicit HttpClient(const std::string& url);

  void LogIn(const std::string& user, const std::string& password);
  HttpClient& WithoutLogins();
  Result<Response> Send(const Request& request);

 private:
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), curl_easy_cleanup};
  Strings extra_headers_;
};

}  // namespace safehouse::broker
