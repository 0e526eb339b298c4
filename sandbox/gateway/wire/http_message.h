#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"

namespace safehouse::gateway {

inline constexpr size_t kMaxHeadBytes = size_t{64} * 1024;

struct HttpHeader {
  std::string name;
  std::string value;
};

// The start line and headers of a request or a response. Names to look for are in lower case.
struct HttpHead {
  std::string method;  // empty in a response
  std::string target;
  int status = 0;
  std::string reason;
  int minor_version = 1;
  std::vector<HttpHeader> headers;

  size_t Count(std::string_view name) const;
  std::string_view Value(std::string_view name) const;  // the first; empty if there is none
  void Remove(std::string_view name);
  std::string Serialize() const;
};

bool IsNamed(const HttpHeader& header, std::string_view name);

// Reads one HTTP/1 message, and refuses whatever two servers could frame differently. The body is
// framed anew, so that what the other side reads is what was parsed here.
class HttpReader {
 public:
  enum class Kind { kRequest, kResponse, kResponseToHead };

  explicit HttpReader(Kind kind);
  ~HttpReader();

  // Takes the head off the front of `input`; false until all of it has arrived. Fails with
  // EMSGSIZE past kMaxHeadBytes.
  Result<bool> ReadHead(std::string& input);
  HttpHead& head();

  // Moves as much of the body as has arrived from `input` to `output`.
  Result<> ReadBody(std::string& input, std::string& output);

  bool done() const;
  bool ends_at_close() const;
  bool keeps_alive() const;

  class Parser;

 private:
  std::unique_ptr<Parser> parser_;
  size_t scanned_ = 0;
};

// A whole response that tells the user `error` and closes the connection.
std::string ErrorResponse(int status, const Error& error);

inline constexpr const char* kSpeaksHttp2 =
    "the program speaks only HTTP/2, as gRPC does, and the gateway reads only HTTP/1.1";
inline constexpr const char* kAvoidHttp2 =
    "switch the program to its REST transport, or bind no secret to this host and use TLS";

inline constexpr int kProxyWantsLogin = 407;

}  // namespace safehouse::gateway
