#include "sandbox/gateway/inside.h"

#include <linux/netlink.h>
#include <netinet/in.h>

#include <set>

#include "lib/base/files.h"
#include "sandbox/gateway/entrances.h"
#include "sandbox/gateway/linux/port_publisher.h"
#include "sandbox/gateway/linux/stub_resolver.h"
#include "sandbox/gateway/wire/machine_lists.h"

namespace safehouse::gateway {
namespace {

// 198.18.0.1, in a block that is set aside for tests and is never routed.
constexpr uint32_t kFirstSyntheticAddress = 0xc6120001;
constexpr size_t kMaxSyntheticAddresses = 4096;
constexpr uint16_t kDnsPort = 53;
constexpr Millis kServerScanInterval{250};
// Finding a socket's process reads /proc, which a flood of refusals must not make us do.
constexpr int kProcessSearchesPerScan = 8;

bool HasPort(const std::vector<SocketEntry>& entries, uint16_t port) {
  return std::any_of(entries.begin(), entries.end(),
                     [&](const SocketEntry& entry) { return entry.port == port; });
}

// Every address is local in the namespace. The resolver gives each allowed name a synthetic
// address, on whose allowed ports we listen; a connection there can only mean that name.
class LinuxInside : public Inside {
 public:
  LinuxInside(Session& session, NamespaceHelper helper)
      : session_(session), helper_(std::move(helper)) {}

  void Start(UniqueFd resolver) {
    session_.name_process = [this](const Stream& client, v1::Denial& denial) {
      NameProcess(IPPROTO_TCP, AddressOf(client.fd(), getpeername).port(), denial);
    };
    own_ports_.insert(static_cast<uint16_t>(session_.config().proxy_port()));
    Spawn(ServeDns(std::move(resolver),
                   [this](const DnsQuery& query, uint16_t port) { return Answer(query, port); }));
    Spawn(WatchForServers());
  }

  const SocketTable& sockets() const override { return table_; }

  void FollowPolicy() override {
    for (const auto& [name, address] : synthetic_addresses_) Catch(name, address);
    for (const v1::HostRule& rule : session_.policy().hosts()) {
      if (const auto address = IpAddress::Parse(rule.host())) Catch(rule.host(), *address);
    }
    for (const IpAddress& loopback : LoopbackAddresses()) Catch(std::string(kLocalhost), loopback);
  }

  void Judge(const v1::ObservedConnect& attempt) override {
    if (attempt.id() != 0) return Spawn(JudgeWaiting(attempt));
    if (const auto refusal = Examine(attempt)) session_.Record(refusal->denial);
  }

 private:
  struct Refusal {
    IpAddress address;
    Endpoint endpoint;
    HostVerdict verdict;
    v1::Denial denial;
  };

  std::optional<Refusal> Examine(const v1::ObservedConnect& attempt) const {
    const auto address = IpAddress::Parse(attempt.address());
    const auto port = static_cast<uint16_t>(attempt.port());
    if (!address || port == 0 || port == kDnsPort) return std::nullopt;
    Endpoint endpoint = session_.WithRealName({address->ToString(), port});
    if (IsThisMachine(*address)) {
      if (!IsForMachineService(port)) return std::nullopt;
      endpoint.host = kLocalhost;
    }
    const HostVerdict verdict = DecideHost(session_.policy(), endpoint);
    if (verdict.allowed) return std::nullopt;
    v1::Denial denial = session_.Explain(endpoint, verdict);
    denial.set_pid(attempt.pid());
    denial.set_process(attempt.process());
    return Refusal{*address, endpoint, verdict, denial};
  }

  // A listener lets nothing through by itself: each connection to it is admitted again.
  Task<> JudgeWaiting(v1::ObservedConnect attempt) {
    if (const auto refusal = Examine(attempt)) {
      const bool may_go_on = co_await session_.Hold(refusal->verdict, refusal->denial);
      if (may_go_on) CatchPort(refusal->endpoint, refusal->address);
    }
    session_.ReportJudged(attempt.id());
  }

  // Otherwise the program meant a server of its own, or would have failed outside as well.
  bool IsForMachineService(uint16_t port) const {
    return !own_ports_.contains(port) && !publisher_.Publishes(port) &&
           HasPort(SocketTable::OfMachine().LoopbackListeners(), port) &&
           !HasPort(table_.LoopbackListeners(), port);
  }

  void Catch(const std::string& host, const IpAddress& at) {
    for (const uint16_t port : AllowedPorts(session_.policy(), host)) CatchPort({host, port}, at);
  }

  // A port that the session itself listens on stays the session's.
  void CatchPort(const Endpoint& endpoint, const IpAddress& at) {
    const std::pair key(at.bytes, endpoint.port);
    if (caught_.contains(key)) return;
    const SocketAddress address = ToSocketAddress(at, endpoint.port);
    UniqueFd socket = helper_.MakeSocket(address.protocol().family(), SOCK_STREAM);
    const int on = 1;
    setsockopt(socket.get(), IPPROTO_IP, IP_FREEBIND, &on, sizeof on);
    auto listener = Listen(std::move(socket), address);
    if (!listener) return;
    caught_.insert(key);
    if (ScopeOf(at) == AddressScope::kLoopback) own_ports_.insert(endpoint.port);
    Spawn(AcceptConnections(Descriptor(std::move(*listener)), table_,
                            [this, endpoint](Stream& client) {
                              return ServeCaughtClient(session_, client, endpoint);
                            }));
  }

  Task<std::string> Answer(DnsQuery query, uint16_t client_port) {
    const std::string& name = query.name;
    if (name == kLocalhost) co_return DnsResponse(query, DnsStatus::kFound, LoopbackAddresses()[0]);
    if (name.empty() || name.ends_with(".arpa"))
      co_return DnsResponse(query, DnsStatus::kNoSuchName);
    if (AllowedPorts(session_.policy(), name).empty()) {
      // A resolver would not wait for the person, so it is the connection that is held.
      const HostVerdict verdict = DecideHost(session_.policy(), {name});
      const std::optional<v1::Denial> denial = RefusedLookup(query, client_port, verdict);
      const bool may_go_on = co_await session_.Hold(verdict, denial, /*is_lookup=*/true);
      // Half of the addresses are kept for names that are allowed.
      if (!may_go_on || synthetic_addresses_.size() >= kMaxSyntheticAddresses / 2)
        co_return DnsResponse(query, DnsStatus::kNoSuchName);
    }
    if (!synthetic_addresses_.contains(name)) {
      if (synthetic_addresses_.size() == kMaxSyntheticAddresses)
        co_return DnsResponse(query, DnsStatus::kFailure);
      const auto address = IpAddress::FromV4(kFirstSyntheticAddress +
                                             static_cast<uint32_t>(synthetic_addresses_.size()));
      synthetic_addresses_[name] = address;
      session_.names_by_synthetic_address[address.ToString()] = name;
    }
    Catch(name, synthetic_addresses_[name]);
    co_return DnsResponse(query, DnsStatus::kFound, synthetic_addresses_[name]);
  }

  // One lookup arrives as several queries: for each kind of address, and each search domain.
  std::optional<v1::Denial> RefusedLookup(const DnsQuery& query, uint16_t client_port,
                                          const HostVerdict& verdict) {
    const bool repeats = query.name == last_refused_ && !query.wants_ipv4;
    const bool extends = query.name.starts_with(last_refused_ + ".") &&
                         Contains(search_domains_, query.name.substr(last_refused_.size() + 1));
    if (repeats || extends) return std::nullopt;
    last_refused_ = query.name;
    v1::Denial denial = session_.Explain({query.name}, verdict);
    denial.set_action("resolve");
    NameProcess(IPPROTO_UDP, client_port, denial);
    return denial;
  }

  void NameProcess(int protocol, uint16_t port, v1::Denial& denial) {
    if (searches_left_ == 0) return;
    --searches_left_;
    std::vector<SocketEntry> sockets = table_.List(protocol, ~(1U << TCP_TIME_WAIT));
    std::erase_if(sockets, [&](const SocketEntry& one) { return one.port != port; });
    const std::string owner = sockets.size() == 1 ? helper_.OwnerOf(sockets.front().inode) : "";
    if (owner.empty()) return;
    denial.set_pid(std::stoi(owner));
    denial.set_process(owner.substr(owner.find(' ') + 1));
  }

  Task<> WatchForServers() {
    for (;;) {
      std::vector<SocketEntry> servers = table_.LoopbackListeners();
      std::erase_if(servers, [&](const SocketEntry& one) { return own_ports_.contains(one.port); });
      publisher_.Update(servers);
      searches_left_ = kProcessSearchesPerScan;
      co_await Sleep(kServerScanInterval);
    }
  }

  Session& session_;
  NamespaceHelper helper_;
  SocketTable table_{helper_.MakeSocket(AF_NETLINK, SOCK_DGRAM, NETLINK_SOCK_DIAG)};
  PortPublisher publisher_{helper_};
  std::map<std::string, IpAddress> synthetic_addresses_;
  std::set<std::pair<decltype(IpAddress::bytes), uint16_t>> caught_;
  std::set<uint16_t> own_ports_;  // on loopback
  Strings search_domains_ = SearchDomainsIn(ReadFile("/etc/resolv.conf").value_or(""));
  std::string last_refused_;
  int searches_left_ = kProcessSearchesPerScan;
};

}  // namespace

Result<std::unique_ptr<Inside>> Inside::Enter(Session& session, UniqueFd resolver,
                                              UniqueFd network_namespace) {
  NamespaceHelper helper = TRY(NamespaceHelper::Start(network_namespace.get()));
  auto inside = std::make_unique<LinuxInside>(session, std::move(helper));
  inside->Start(std::move(resolver));
  inside->FollowPolicy();
  return inside;
}

}  // namespace safehouse::gateway
