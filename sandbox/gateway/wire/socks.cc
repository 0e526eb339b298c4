#include "sandbox/gateway/wire/socks.h"

#include <algorithm>

#include "lib/policy/host_address.h"
#include "sandbox/gateway/wire/byte_reader.h"

namespace safehouse::gateway {
namespace {

constexpr size_t kSocksConnect = 1;
constexpr size_t kSocksIpv4 = 1;
constexpr size_t kSocksName = 3;
constexpr size_t kSocksIpv6 = 4;

template <typename T>
std::optional<Result<T>> FinishMessage(std::string& input, const ByteReader& reader,
                                       Result<T> value) {
  if (reader.overran()) return std::nullopt;
  input.erase(0, input.size() - reader.rest().size());
  return value;
}

Result<std::string> ReadSocksHost(ByteReader& reader) {
  const size_t type = reader.Number(1);
  if (type == kSocksName) return ParseHostName(reader.Counted(1));
  if (type != kSocksIpv4 && type != kSocksIpv6) return Fail("unknown SOCKS address type");
  IpAddress address = IpAddress::FromV4(0);
  const std::string_view bytes = reader.Take(type == kSocksIpv4 ? 4 : 16);
  std::copy_backward(bytes.begin(), bytes.end(), address.bytes.end());
  return ParseHostName(address.ToString());
}

}  // namespace

std::optional<Result<std::string>> TakeSocksGreeting(std::string& input) {
  ByteReader reader(input);
  const size_t version = reader.Number(1);
  Result<std::string> methods = std::string(reader.Counted(1));
  if (version != kSocksVersion) methods = Fail("not SOCKS5");
  return FinishMessage(input, reader, methods);
}

std::optional<Result<std::string>> TakeSocksPassword(std::string& input) {
  ByteReader reader(input);
  const size_t version = reader.Number(1);
  reader.Counted(1);  // user name
  Result<std::string> password = std::string(reader.Counted(1));
  if (version != 1) password = Fail("unknown SOCKS login version");
  return FinishMessage(input, reader, password);
}

std::optional<Result<Endpoint>> TakeSocksRequest(std::string& input) {
  ByteReader reader(input);
  const size_t version = reader.Number(1);
  const size_t command = reader.Number(1);
  reader.Take(1);
  const Result<std::string> host = ReadSocksHost(reader);
  const auto port = static_cast<uint16_t>(reader.Number(2));
  Result<Endpoint> endpoint = Endpoint{host.value_or(""), port};
  if (!host) endpoint = Failure(host.error());
  if (version != kSocksVersion || command != kSocksConnect || port == 0) {
    endpoint = Fail("only a SOCKS5 CONNECT to a TCP port is served");
  }
  return FinishMessage(input, reader, endpoint);
}

std::string SocksReply(SocksStatus status) {
  // The bound address is left as 0.0.0.0:0: the session has no use for the machine's.
  return {kSocksVersion, static_cast<char>(status), 0, kSocksIpv4, 0, 0, 0, 0, 0, 0};
}

}  // namespace safehouse::gateway
