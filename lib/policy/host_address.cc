#include "lib/policy/host_address.h"

#include <arpa/inet.h>

#include <algorithm>

namespace safehouse {
namespace {

constexpr size_t kV4Offset = 12;

struct AddressBlock {
  std::string_view first;
  size_t bits;
  AddressScope scope;
};

// The first match decides.
constexpr auto kAddressBlocks = std::to_array<AddressBlock>({
    {"169.254.169.254", 32, AddressScope::kMetadata},
    {"169.254.170.0", 24, AddressScope::kMetadata},    // AWS containers
    {"168.63.129.16", 32, AddressScope::kMetadata},    // Azure, in public space
    {"100.100.100.200", 32, AddressScope::kMetadata},  // Alibaba
    {"192.0.0.192", 32, AddressScope::kMetadata},      // Oracle
    {"fd00:ec2::", 32, AddressScope::kMetadata},       // AWS
    {"fd20:ce::254", 128, AddressScope::kMetadata},    // Google
    {"127.0.0.0", 8, AddressScope::kLoopback},
    {"::1", 128, AddressScope::kLoopback},
    {"169.254.0.0", 16, AddressScope::kLinkLocal},
    {"fe80::", 10, AddressScope::kLinkLocal},
    {"10.0.0.0", 8, AddressScope::kPrivate},
    {"100.64.0.0", 10, AddressScope::kPrivate},
    {"172.16.0.0", 12, AddressScope::kPrivate},
    {"192.168.0.0", 16, AddressScope::kPrivate},
    {"198.18.0.0", 15, AddressScope::kPrivate},
    {"fc00::", 7, AddressScope::kPrivate},
    {"0.0.0.0", 8, AddressScope::kReserved},
    {"192.0.0.0", 24, AddressScope::kReserved},
    {"224.0.0.0", 3, AddressScope::kReserved},
    {"2001::", 32, AddressScope::kReserved},  // Teredo
    {"0.0.0.0", 0, AddressScope::kPublic},
    {"2000::", 3, AddressScope::kPublic},
});

bool InBlock(const IpAddress& address, std::string_view first, size_t bits) {
  const IpAddress base = IpAddress::Parse(first).value_or(IpAddress{});
  if (base.is_v4()) bits += kV4Offset * 8;
  for (size_t bit = 0; bit < bits; ++bit) {
    if (((address.bytes[bit / 8] ^ base.bytes[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

IpAddress EmbeddedV4(const IpAddress& address, size_t offset) {
  IpAddress inner = IpAddress::FromV4(0);
  std::copy_n(&address.bytes[offset], 4, &inner.bytes[kV4Offset]);
  return inner;
}

}  // namespace

IpAddress IpAddress::FromV4(uint32_t host_order) {
  IpAddress address;
  address.bytes[10] = address.bytes[11] = 0xff;
  for (size_t i = 0; i < 4; ++i)
    address.bytes[15 - i] = static_cast<uint8_t>(host_order >> (8 * i));
  return address;
}

std::optional<IpAddress> IpAddress::Parse(std::string_view text) {
  if (text.find_first_not_of("0123456789abcdefABCDEF.:") != std::string_view::npos) return {};
  const std::string terminated(text);
  IpAddress address;
  if (inet_pton(AF_INET6, terminated.c_str(), address.bytes.data()) == 1) return address;
  address = FromV4(0);
  // Some C libraries take leading zeros, which others read as octal.
  if (inet_pton(AF_INET, terminated.c_str(), &address.bytes[kV4Offset]) == 1 &&
      address.ToString() == text) {
    return address;
  }
  return {};
}

bool IpAddress::is_v4() const {
  return std::equal(bytes.begin(), bytes.begin() + kV4Offset, FromV4(0).bytes.begin());
}

std::string IpAddress::ToString() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(is_v4() ? AF_INET : AF_INET6, &bytes[is_v4() ? kV4Offset : 0], text.data(),
            INET6_ADDRSTRLEN);
  return text.data();
}

AddressScope ScopeOf(const IpAddress& address) {
  if (InBlock(address, "64:ff9b::", 96)) return ScopeOf(EmbeddedV4(address, kV4Offset));
  if (InBlock(address, "2002::", 16)) return ScopeOf(EmbeddedV4(address, 2));
  for (const AddressBlock& block : kAddressBlocks) {
    if (InBlock(address, block.first, block.bits)) return block.scope;
  }
  return AddressScope::kReserved;
}

bool IsThisMachine(const IpAddress& address) {
  return address == IpAddress{} || address == IpAddress::FromV4(0) ||
         InBlock(address, "127.0.0.0", 8) || InBlock(address, "::1", 128);
}

std::string_view ScopeName(AddressScope scope) {
  constexpr std::array<std::string_view, 6> kNames{"public",     "loopback",       "private",
                                                   "link-local", "cloud metadata", "reserved"};
  return kNames[static_cast<size_t>(scope)];
}

}  // namespace safehouse
