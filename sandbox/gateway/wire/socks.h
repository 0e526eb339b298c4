#pragma once

#include <optional>
#include <string>

#include "lib/base/result.h"
#include "lib/policy/host_name.h"

// The server's side of SOCKS5 (RFC 1928 and 1929). Each reader takes its message off the front of
// `input`, or returns nothing until all of it has arrived.
namespace safehouse::gateway {

inline constexpr char kSocksVersion = 5;

enum class SocksMethod : char { kNone = 0, kPassword = 2, kUnacceptable = '\xff' };
enum class SocksStatus : char { kConnected = 0, kFailed = 1, kNotAllowed = 2, kUnreachable = 4 };

// The methods that the client offers, a byte each.
std::optional<Result<std::string>> TakeSocksGreeting(std::string& input);
std::optional<Result<std::string>> TakeSocksPassword(std::string& input);
// Refuses BIND and UDP ASSOCIATE.
std::optional<Result<Endpoint>> TakeSocksRequest(std::string& input);

std::string SocksReply(SocksStatus status);

}  // namespace safehouse::gateway
