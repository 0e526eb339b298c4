#include "safehouse/v1/gateway.pb.h"
#include "sandbox/gateway/wire/credentials.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse::gateway {
namespace {

// The real value goes only into a bound header, on its way to the bound host and path.
void CheckBrokering(HttpHead request) {
  static const v1::BrokeredSecret secret = [] {
    v1::BrokeredSecret made;
    made.set_placeholder("b");
    made.set_value("real");
    made.mutable_binding()->add_hosts("a.test:443");
    made.mutable_binding()->add_headers("authorization");
    made.mutable_binding()->add_paths("/v1");
    return made;
  }();
  ExpandBaseUrl(request, "token");
  const auto route = RouteRequest(request, std::nullopt);
  if (!route) return;
  REQUIRE(request.Count("host") == 1);
  PrepareForwarding(request, true);
  const HttpHead before = request;
  (void)InsertSecret(secret, *route, request);
  for (size_t at = 0; at < request.headers.size(); ++at) {
    if (request.headers[at].value == before.headers[at].value) continue;
    const std::string path = request.target.substr(0, request.target.find('?')) + "/";
    REQUIRE(IsNamed(request.headers[at], "authorization"));
    REQUIRE(*route == Route{{"a.test", 443}, true});
    REQUIRE(path.starts_with("/v1/") && path.find("/../") == std::string::npos);
  }
}

// What would be sent on, if `bytes` holds a whole message. They arrive `step` at a time.
std::optional<std::string> Forwarded(HttpReader::Kind kind, std::string_view bytes, size_t step) {
  HttpReader reader(kind);
  std::string input;
  std::string output;
  for (size_t at = 0; at < bytes.size() && !reader.done(); at += step) {
    input += bytes.substr(at, step);
    if (output.empty()) {
      const Result<bool> complete = reader.ReadHead(input);
      if (!complete) return {};
      if (!*complete) continue;
      output = reader.head().Serialize();
      CheckBrokering(reader.head());
    }
    if (!reader.ReadBody(input, output)) return {};
  }
  return reader.done() ? std::optional(output) : std::nullopt;
}

FUZZ_CHECK(Http) {
  for (const auto kind : {HttpReader::Kind::kRequest, HttpReader::Kind::kResponse}) {
    for (const size_t step : {1 + bytes.size() % 7, kMaxHeadBytes}) {
      // What we send on is exactly one message, which reads back as itself.
      const auto sent = Forwarded(kind, bytes, step);
      if (sent) REQUIRE(Forwarded(kind, *sent, kMaxHeadBytes) == sent);
    }
  }
}

FUZZ_CHECK(BasicCredentials) {
  DecodeBasic(bytes);
  if (!bytes.empty()) REQUIRE(DecodeBasic(EncodeBasic(bytes)) == bytes);
}

}  // namespace
}  // namespace safehouse::gateway
