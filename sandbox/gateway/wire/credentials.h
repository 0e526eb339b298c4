#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/base/result.h"
#include "sandbox/gateway/wire/http_message.h"
#include "sandbox/gateway/wire/request_route.h"

namespace safehouse::v1 {
class BrokeredSecret;
}

namespace safehouse::gateway {

// Takes the same time wherever the two differ.
bool IsSameSecret(std::string_view a, std::string_view b);

// A header value for "user:password", and back.
std::string EncodeBasic(std::string_view credentials);
std::optional<std::string> DecodeBasic(std::string_view header_value);

bool IsBoundTo(const v1::BrokeredSecret& secret, const Endpoint& endpoint);

// Puts the real value where a bound header holds the placeholder: as the whole value, after
// "Bearer" or "token", or as either half of Basic. Does nothing unless `route` is TLS to a bound
// host. Fails with EACCES if the binding does not allow the request's method or path.
Result<> InsertSecret(const v1::BrokeredSecret& secret, const Route& route, HttpHead& request);

// True if the answer would hold the request's own headers.
bool EchoesHeaders(const HttpHead& request);

}  // namespace safehouse::gateway
