#pragma once

#include <string>
#include <string_view>

namespace safehouse::gateway {

// What a client's first bytes in a tunnel turn out to be.
struct Opening {
  enum class Kind { kIncomplete, kTls, kHttp, kSsh, kOther, kMalformed };

  Kind kind = Kind::kIncomplete;
  std::string server_name{};  // of a TLS hello, as ParseHostName returns it; empty if it has none
};

// Never kIncomplete for more than 64 KiB.
Opening ClassifyOpening(std::string_view bytes);

}  // namespace safehouse::gateway
