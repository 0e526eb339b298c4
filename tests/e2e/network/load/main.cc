// The server and the clients of tests/bench/network.
//   network_load serve PORT
//   network_load bulk|request|hold HOST PORT [PROXY_PORT]
#include <netdb.h>
#include <sys/socket.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <thread>

#include "lib/base/files.h"
#include "tests/e2e/network/peer.h"

namespace safehouse::test {
namespace {

constexpr size_t kBulkBlocks = 4096;
constexpr size_t kBlockBytes = size_t{256} * 1024;
constexpr size_t kRequests = 501;
constexpr size_t kHeldConnections = 1000;

void Check(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "network_load: %s failed\n", what);
  _exit(1);
}

void AnswerRequests(Peer client) {
  for (std::string head; !(head = client.Until("\r\n\r\n")).empty();) {
    if (!head.starts_with("BULK")) {
      client.Send("HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nend");
      continue;
    }
    const std::string block(kBlockBytes, 'x');
    for (size_t i = 0; i < kBulkBlocks; ++i) client.Send(block);
    return;
  }
}

struct Target {
  std::string host;
  std::string port;
  std::string proxy_port;  // empty: none

  Peer Connect() const {
    addrinfo hints{};
    hints.ai_socktype = SOCK_STREAM;
    addrinfo* found = nullptr;
    const bool direct = proxy_port.empty();
    Check(getaddrinfo(direct ? host.c_str() : "127.0.0.1", (direct ? port : proxy_port).c_str(),
                      &hints, &found) == 0,
          "the lookup");
    Peer peer(UniqueFd(socket(found->ai_family, SOCK_STREAM, 0)));
    Check(connect(peer.fd(), found->ai_addr, found->ai_addrlen) == 0, "connect");
    freeaddrinfo(found);
    return peer;
  }

  Peer Tunnel() const {
    Peer peer = Connect();
    if (proxy_port.empty()) return peer;
    peer.Send(Cat("CONNECT ", host, ":", port, " HTTP/1.1\r\n\r\n"));
    Check(peer.Until("\r\n\r\n").find(" 200 ") != std::string::npos, "CONNECT");
    return peer;
  }

  void Get(Peer& peer, bool whole_url) const {
    const std::string server = Cat(host, ":", port);
    peer.Send(Cat("GET ", whole_url ? "http://" + server : "", "/ HTTP/1.1\r\nHost: ", server,
                  "\r\n\r\n"));
    Check(peer.Until("\r\n\r\nend").ends_with("\r\n\r\nend"), "the request");
  }
};

template <typename Work>
long long MicrosecondsOf(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return (std::chrono::steady_clock::now() - start) / std::chrono::microseconds(1);
}

long long TimeBulk(const Target& target) {
  Peer peer = target.Tunnel();
  std::string block(kBlockBytes, '\0');
  return MicrosecondsOf([&] {
    peer.Send("BULK\r\n\r\n");
    size_t total = 0;
    for (ssize_t count = 0; (count = read(peer.fd(), block.data(), block.size())) > 0;) {
      total += static_cast<size_t>(count);
    }
    Check(total == kBulkBlocks * kBlockBytes, "the transfer");
  });
}

// The median, each on a new connection.
long long TimeRequest(const Target& target) {
  std::vector<long long> times(kRequests);
  for (long long& time : times) {
    time = MicrosecondsOf([&] {
      Peer peer = target.Connect();
      target.Get(peer, !target.proxy_port.empty());
    });
  }
  std::sort(times.begin(), times.end());
  return times[kRequests / 2];
}

// Until standard input ends.
void HoldConnections(const Target& target) {
  std::vector<Peer> peers;
  while (peers.size() < kHeldConnections) {
    peers.push_back(target.Tunnel());
    target.Get(peers.back(), false);
  }
  Check(WriteAll(STDOUT_FILENO, "holding\n") && ReadAll(STDIN_FILENO, kMebibyte), "waiting");
}

int RunLoad(const Strings& words) {
  signal(SIGPIPE, SIG_IGN);
  Check(words.size() >= 2 && (words[0] == "serve" || words.size() >= 3), "reading the arguments");
  if (words[0] == "serve") {
    const auto port = static_cast<uint16_t>(std::stoi(words[1]));
    const UniqueFd listener = BindSocket(SOCK_STREAM, "127.0.0.1", port);
    while (UniqueFd client{accept(listener.get(), nullptr, nullptr)}) {
      std::thread(AnswerRequests, Peer(std::move(client))).detach();
    }
    return 1;
  }
  const Target target{words[1], words[2], words.size() > 3 ? words[3] : ""};
  if (words[0] == "hold") {
    HoldConnections(target);
  } else {
    std::printf("%lld\n", words[0] == "bulk" ? TimeBulk(target) : TimeRequest(target));
  }
  return 0;
}

}  // namespace
}  // namespace safehouse::test

int main(int argc, char** argv) { return safehouse::test::RunLoad({argv + 1, argv + argc}); }
