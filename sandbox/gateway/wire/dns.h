#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lib/policy/host_address.h"

// As much of DNS as a stub needs that answers from its own table and forwards nothing.
namespace safehouse::gateway {

struct DnsQuery {
  std::string name;  // as ParseHostName returns it; empty if that refuses it
  bool wants_ipv4 = false;
  std::string id;
  std::string question;  // as it was sent
};

// Nothing unless `packet` is a standard query with one question.
std::optional<DnsQuery> ParseDnsQuery(std::string_view packet);

enum class DnsStatus : uint8_t { kFound = 0, kFailure = 2, kNoSuchName = 3 };

// `address` is given only to a query that wants IPv4.
std::string DnsResponse(const DnsQuery& query, DnsStatus status,
                        const std::optional<IpAddress>& address = {});

}  // namespace safehouse::gateway
