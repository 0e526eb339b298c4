#include "gateway/wire/credentials.h"
#include "tests/fuzz/fuzz.h"

using namespace safehouse;
using namespace safehouse::gateway;

namespace {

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
      HttpHead request = reader.head();
      DecodeBasic(request.Value("authorization"));
      ExpandBaseUrl(request, "token");
      if (RouteRequest(request, std::nullopt)) Require(request.Count("host") == 1);
    }
    if (!reader.ReadBody(input, output)) return {};
  }
  return reader.done() ? std::optional(output) : std::nullopt;
}

}  // namespace

FUZZ_TARGET(bytes) {
  for (const auto kind : {HttpReader::Kind::kRequest, HttpReader::Kind::kResponse}) {
    for (const size_t step : {size_t{1}, kMaxHeadBytes}) {
      // What we send on is exactly one message, which reads back as itself.
      const auto sent = Forwarded(kind, bytes, step);
      if (sent) Require(Forwarded(kind, *sent, kMaxHeadBytes) == sent);
    }
  }
}
