#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace safehouse {

// An IPv6 address, or an IPv4 one in its mapped form (::ffff:a.b.c.d), so that it has one spelling.
struct IpAddress {
  std::array<uint8_t, 16> bytes{};

  static IpAddress FromV4(uint32_t host_order);
  // Four plain decimal numbers, or IPv6 without brackets or a zone.
  static std::optional<IpAddress> Parse(std::string_view text);

  bool is_v4() const;
  std::string ToString() const;
  bool operator==(const IpAddress&) const = default;
};

enum class AddressScope { kPublic, kLoopback, kPrivate, kLinkLocal, kMetadata, kReserved };

// Looks through IPv6 addresses that carry an IPv4 one (NAT64, 6to4).
AddressScope ScopeOf(const IpAddress& address);

// Loopback, or 0.0.0.0 or ::, which also lead there.
bool IsThisMachine(const IpAddress& address);

// "private", "link-local"...
std::string_view ScopeName(AddressScope scope);

}  // namespace safehouse
