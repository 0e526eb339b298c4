// Clients that leave while a server says nothing, and clients that only finish sending.
#include <sstream>

#include "tests/e2e/network/gateway_alone.h"
#include "tests/e2e/network/online_world.h"

namespace safehouse::test {
namespace {

class SilentServer {
 public:
  Peer Accept() const {
    SetSocketTimeout(listener_.get(), 60);
    Peer peer(UniqueFd(accept(listener_.get(), nullptr, nullptr)));
    if (peer.fd() < 0) throw std::runtime_error("nothing reached the server");
    return peer;
  }

  uint16_t port() const { return PortOf(listener_.get()); }
  std::string host() const { return Cat("api.example.test:", port()); }

  // The connections to it that some process still holds, half-closed ones included.
  size_t Held() const {
    std::istringstream table(Must(ReadFile("/proc/net/tcp", 64 * kMebibyte)));
    size_t count = 0;
    std::string line;
    for (std::getline(table, line); std::getline(table, line);) {
      const Strings fields = SplitList(line, ' ');
      if (std::stoi(fields[2].substr(9), nullptr, 16) == port() && fields[9] != "0") ++count;
    }
    return count;
  }

 private:
  UniqueFd listener_ = BindSocket(SOCK_STREAM, kServerAddress, 0);
};

class Departure : public GatewayAlone {
 protected:
  void SetUp() override {
    GatewayAlone::SetUp();
    if (IsSkipped()) return;
    server.emplace();
    config.set_stall_millis(3'600'000);  // so that no deadline does the work
    *config.mutable_policy()->add_hosts() = Must(ParseHostRule(server->host()));
  }

  // What a client sends for each kind of request. Each makes the gateway send the server "hi\n".
  Strings Openings() const {
    const std::string port_bytes{static_cast<char>(server->port() >> 8),
                                 static_cast<char>(server->port())};
    const std::string socks =
        Cat("\5\1\2\1\1u\5token\5\1", '\0', "\3\20api.example.test", port_bytes);
    const std::string connect = Request("CONNECT " + server->host());
    return {Request(Cat("POST http://", server->host(), "/"), "Content-Length: 3\r\n") + "hi\n",
            connect + "POST / HTTP/1.1\r\nContent-Length: 3\r\n\r\nhi\n", connect + "\1hi\n",
            socks + "\1hi\n"};
  }

  std::optional<SilentServer> server;
};

TEST_F(Departure, AbandonedRequestsOfEveryKindAreClosedUpstream) {
  RaiseDescriptorLimit(8192);
  Start();
  Strings openings = Openings();
  openings.push_back(Request(Cat("GET https://", server->host(), "/")));
  std::vector<Peer> accepted;
  for (size_t i = 0; i < 4200; ++i) {
    Peer client = Open(openings[i % openings.size()]);
    ASSERT_TRUE(accepted.emplace_back(server->Accept()).Receive());
    // Closing with bytes unread sends a reset. Every other client leaves without one.
    std::array<char, 256> unread;
    if (i % 2 == 0) recv(client.fd(), unread.data(), unread.size(), MSG_DONTWAIT);
  }
  EXPECT_TRUE(Eventually([&] { return server->Held() == 0; })) << server->Held();
  EXPECT_THAT(Ask("GET http://api.example.test/"), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(Stop(), IsEmpty()) << "leaving is no denial";
}

TEST_F(Departure, AClientThatHasOnlyFinishedSendingGetsItsAnswer) {
  Start();
  for (const std::string& opening : Openings()) {
    Peer patient = Open(opening);
    Peer answering = server->Accept();
    EXPECT_THAT(answering.Until("hi\n"), EndsWith("hi\n"));
    shutdown(patient.fd(), SHUT_WR);
    // Once this later one has been dropped, the gateway has looked at the first as well.
    Peer leaving = Open(opening);
    Peer silent = server->Accept();
    EXPECT_THAT(silent.Until("hi\n"), EndsWith("hi\n"));
    shutdown(leaving.fd(), SHUT_WR);
    ASSERT_TRUE(Eventually([&] { return server->Held() == 2; }));
    leaving = Peer(UniqueFd());
    ASSERT_TRUE(Eventually([&] { return server->Held() == 1; }));
    answering.Send(HttpAnswer("200 OK", "late\n"));
    EXPECT_THAT(patient.Until("late\n"), EndsWith("late\n"));
    patient = Peer(UniqueFd());
    ASSERT_TRUE(Eventually([&] { return server->Held() == 0; }));
  }
}

TEST_F(Departure, WhatAClientSentBeforeItLeftIsDelivered) {
  Start();
  Peer client = Tunnel(server->host());
  Peer slow = server->Accept();
  // As much as the buffers on the way can hold.
  const std::string piece(4096, '\1');
  size_t sent = 0;
  for (ssize_t count = 0; count >= 0; count = send(client.fd(), piece.data(), 4096, MSG_DONTWAIT)) {
    sent += static_cast<size_t>(count);
  }
  client = Peer(UniqueFd());
  // The server reads only after the gateway has had time to drop a later client.
  std::optional<Peer> later = Open(Openings().front());
  const Peer silent = server->Accept();
  later.reset();
  ASSERT_TRUE(Eventually([&] { return server->Held() <= 1; }));
  while (slow.Receive()) {
  }
  EXPECT_EQ(slow.input.size(), sent);
}

class DepartureInASession : public OnlineWorld {};

TEST_F(DepartureInASession, AKilledCurlTakesItsConnectionWithIt) {
  const SilentServer server;
  StartSession(Cat("url=", server.host(), R"(; set -f; n=0
      for way in "http://$url" "--noproxy * http://$url" "https://$url" "--noproxy * https://$url" \
          "-x socks5h://${ALL_PROXY#*//} https://$url"; do
        curl -s $way & await kill$n; kill $!; await next$((n++))
      done)"),
               {"--allow-host", server.host()});
  for (int n = 0; n < 5; ++n) {
    Peer silent = server.Accept();
    ASSERT_TRUE(silent.Receive());
    ASSERT_TRUE(Eventually([&] { return server.Held() == 1; }));
    world.Write(Cat("kill", n), "");
    ASSERT_TRUE(Eventually([&] { return server.Held() == 0; })) << n;
    world.Write(Cat("next", n), "");
  }
}

TEST_F(DepartureInASession, SoDoesOneThatWaitsForABrokeredStream) {
  world.Write("~/ca.pem", internet->certificate());
  world.environment["SSL_CERT_FILE"] = world.Path("~/ca.pem");
  world.Setup(Cat("echo ", kRealKey, " | safehouse secret set k --env K --host api.example.test"));
  StartSession(R"(curl -sN -H "Authorization: $K" https://api.example.test/stream >events &
      await kill; kill $!; await end)",
               {"--net=allowlist", "--secret=k"});
  AwaitFile("events");
  const auto is_connected = [] {
    return Must(ReadFile("/proc/net/tcp", 64 * kMebibyte)).find(":01BB 01 ") != std::string::npos;
  };
  EXPECT_TRUE(Eventually(is_connected));
  world.Write("kill", "");
  EXPECT_TRUE(Eventually([&] { return !is_connected(); }));
}

}  // namespace
}  // namespace safehouse::test
