#include "sandbox/gateway/wire/dns.h"

#include "lib/base/strings.h"
#include "lib/policy/host_name.h"
#include "sandbox/gateway/wire/byte_reader.h"

namespace safehouse::gateway {
namespace {

constexpr size_t kDnsResponseAndOpcode = 0xf800;
constexpr size_t kDnsRecursiveResponse = 0x8180;
constexpr size_t kDnsPointerToQuestion = 0xc00c;
constexpr size_t kDnsTypeA = 1;
constexpr size_t kDnsClassInternet = 1;
constexpr size_t kDnsMaxLabel = 63;
constexpr size_t kDnsMaxName = 255;
constexpr size_t kDnsLifetimeSeconds = 60;

}  // namespace

std::optional<DnsQuery> ParseDnsQuery(std::string_view packet) {
  ByteReader reader(packet);
  DnsQuery query;
  query.id = reader.Take(2);
  const size_t flags = reader.Number(2);
  const size_t questions = reader.Number(2);
  reader.Take(6);  // the other sections' counts
  const std::string_view question = reader.rest();
  std::string name;
  for (auto label = reader.Counted(1); !label.empty(); label = reader.Counted(1)) {
    // A longer "label" is a compression pointer, which a question has no use for.
    if (label.size() > kDnsMaxLabel || Contains(label, '.')) return {};
    name.append(label).append(".");
  }
  const size_t type = reader.Number(2);
  query.wants_ipv4 = reader.Number(2) == kDnsClassInternet && type == kDnsTypeA;
  if (reader.overran() || (flags & kDnsResponseAndOpcode) != 0 || questions != 1 ||
      name.size() > kDnsMaxName) {
    return {};
  }
  query.name = ParseHostName(name).value_or("");
  query.question = question.substr(0, question.size() - reader.rest().size());
  return query;
}

std::string DnsResponse(const DnsQuery& query, DnsStatus status,
                        const std::optional<IpAddress>& address) {
  const bool answers = address && query.wants_ipv4;
  std::string packet = query.id;
  AppendNumber(packet, kDnsRecursiveResponse | static_cast<size_t>(status), 2);
  AppendNumber(packet, 1, 2);
  AppendNumber(packet, answers ? 1 : 0, 2);
  AppendNumber(packet, 0, 4);
  packet += query.question;
  if (!answers) return packet;
  AppendNumber(packet, kDnsPointerToQuestion, 2);
  AppendNumber(packet, kDnsTypeA, 2);
  AppendNumber(packet, kDnsClassInternet, 2);
  AppendNumber(packet, kDnsLifetimeSeconds, 4);
  AppendNumber(packet, 4, 2);
  return packet.append(address->bytes.end() - 4, address->bytes.end());
}

}  // namespace safehouse::gateway
