#include "sandbox/gateway/wire/opening.h"

#include <algorithm>
#include <cctype>

#include "lib/base/strings.h"
#include "lib/policy/host_name.h"
#include "sandbox/gateway/wire/byte_reader.h"

namespace safehouse::gateway {
namespace {

using OpeningKind = Opening::Kind;

constexpr size_t kMaxOpeningBytes = size_t{64} * 1024;
constexpr size_t kMaxMethodBytes = 32;
constexpr size_t kHandshakeRecord = 22;
constexpr size_t kClientHello = 1;
constexpr size_t kServerNameExtension = 0;

Opening ReadClientHello(std::string_view body) {
  ByteReader hello(body);
  hello.Take(2 + 32);  // version, random
  hello.Counted(1);    // session id
  hello.Counted(2);    // cipher suites
  hello.Counted(1);    // compression methods
  ByteReader extensions(hello.rest().empty() ? std::string_view() : hello.Counted(2));
  std::string name;
  while (!extensions.rest().empty()) {
    const size_t type = extensions.Number(2);
    ByteReader extension(extensions.Counted(2));
    if (type != kServerNameExtension) continue;
    ByteReader names(extension.Counted(2));
    const size_t name_type = names.Number(1);
    const auto parsed = ParseHostName(names.Counted(2));
    // With two names, we might check one and the server use the other.
    const bool single = name.empty() && names.rest().empty() && extension.rest().empty();
    if (name_type != 0 || !parsed || !single) return {OpeningKind::kMalformed};
    name = *parsed;
  }
  if (hello.overran() || extensions.overran() || !hello.rest().empty()) {
    return {OpeningKind::kMalformed};
  }
  return {OpeningKind::kTls, name};
}

// A hello may be split over any number of records.
Opening ReadTlsRecords(std::string_view bytes) {
  ByteReader records(bytes);
  std::string handshake;
  while (!records.rest().empty()) {
    if (records.Number(1) != kHandshakeRecord) return {OpeningKind::kMalformed};
    records.Take(2);  // version
    handshake += records.Counted(2);
    ByteReader message(handshake);
    const size_t type = message.Number(1);
    const std::string_view body = message.Counted(3);
    if (message.overran()) continue;
    return type == kClientHello ? ReadClientHello(body) : Opening{OpeningKind::kMalformed};
  }
  return {bytes.size() > kMaxOpeningBytes ? OpeningKind::kMalformed : OpeningKind::kIncomplete};
}

}  // namespace

Opening ClassifyOpening(std::string_view bytes) {
  bool undecided = false;
  const auto starts_with = [&](std::string_view prefix) {
    undecided = undecided || prefix.starts_with(bytes);
    return bytes.starts_with(prefix);
  };
  if (starts_with("\x16\x03")) return ReadTlsRecords(bytes);
  if (starts_with("SSH-")) return {OpeningKind::kSsh};
  // Servers skip blank lines before a request, and any word in capitals may be a method.
  const size_t start = std::min(bytes.find_first_not_of("\r\n"), bytes.size());
  const auto end = std::ranges::find_if_not(bytes.substr(start), [](unsigned char letter) {
    return std::isupper(letter) != 0 || letter == '-' || letter == '_';
  });
  const std::string_view method = bytes.substr(0, static_cast<size_t>(end - bytes.begin()));
  if (method.size() > kMaxMethodBytes) return {OpeningKind::kOther};
  for (const std::string_view target : {" /", " http:", " * HTTP/1"}) {
    if (starts_with(Cat(method, target))) return {OpeningKind::kHttp};
  }
  return {undecided ? OpeningKind::kIncomplete : OpeningKind::kOther};
}

}  // namespace safehouse::gateway
