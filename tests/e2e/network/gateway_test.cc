#include <poll.h>

#include <atomic>

#include "tests/e2e/network/gateway_alone.h"

namespace safehouse::test {
namespace {

using namespace std::string_literals;

TEST_F(GatewayAlone, ARefusedNameIsExplainedAndNeverResolved) {
  Start();
  EXPECT_THAT(Ask("GET http://API.example.test./"), EndsWith("hello from api.example.test\n"));
  const std::string refusal = Ask("GET http://other.example.test/");
  EXPECT_THAT(refusal, StartsWith("HTTP/1.1 403"));
  EXPECT_THAT(refusal, EndsWith("allow connect other.example.test:80 --session abc\n"));
  EXPECT_THAT(Ask("CONNECT api.example.test:22"), StartsWith("HTTP/1.1 403"));
  EXPECT_THAT(Ask("GET http://rebind.example.test:5432/"), StartsWith("HTTP/1.1 403"));
  EXPECT_THAT(Ask("GET http://unknown.example.test/"), StartsWith("HTTP/1.1 502"));
  EXPECT_THAT(internet->Seen(), HasSubstr("dns api.example.test"));
  EXPECT_THAT(internet->Seen(), Not(HasSubstr("other")));
  EXPECT_THAT(internet->Seen(), Not(HasSubstr("Proxy-Authorization")));
  EXPECT_THAT(Stop(),
              ElementsAre("other.example.test:80: not on the allowlist",
                          "api.example.test:22: not on the allowlist",
                          "rebind.example.test:5432: resolves to the loopback address 127.0.0.1"));
}

TEST_F(GatewayAlone, EveryRequestOnAConnectionIsChecked) {
  Start();
  Peer client = Open(Request("GET http://api.example.test/then-close"));
  EXPECT_THAT(client.Until("bye\n"), StartsWith("HTTP/1.1 200"));
  // The server has closed once no connection to port 80 is in the state ESTABLISHED.
  ASSERT_TRUE(Eventually([] {
    return Must(ReadFile("/proc/net/tcp", 16 * kMebibyte)).find(":0050 01 ") == std::string::npos;
  }));
  client.Send(Request("GET http://api.example.test/") +
              Request("GET http://api.example.test:8080/") +
              Request("POST http://api.example.test/echo", "Content-Length: 4\r\n") + "ping" +
              Request("GET http://other.example.test/"));
  EXPECT_THAT(client.UntilClosed(), HasSubstr("\r\n\r\npingHTTP/1.1 403"));
  EXPECT_THAT(Ask("GET http://api.example.test/until-close"), EndsWith("\r\n\r\nall"));
}

TEST_F(GatewayAlone, ATunnelCannotNameAnotherHost) {
  Start();
  for (const char* target : {"api.example.test:80", "api.example.test:8080"}) {
    Peer web = Tunnel(target);
    web.Send("GET / HTTP/1.1\r\nHost: api.example.test\r\n\r\n");
    EXPECT_THAT(web.Until("hello"), StartsWith("HTTP/1.1 200"));
    web.Send("GET / HTTP/1.1\r\nHost: other.example.test\r\n\r\n");
    EXPECT_THAT(web.UntilClosed(), HasSubstr("HTTP/1.1 403"));
  }
  EXPECT_THAT(Ask("GET http://api.example.test/", "Host: other.example.test\r\n"),
              StartsWith("HTTP/1.1 403"));
  const auto is_answered = [&](const std::string& opening) {
    Peer tls = Tunnel("api.example.test:443");
    return tls.Send(opening) && tls.Receive();
  };
  EXPECT_TRUE(is_answered(TlsHelloFor("api.example.test")));
  EXPECT_FALSE(is_answered(TlsHelloFor("other.example.test")));
  EXPECT_FALSE(is_answered("neither TLS nor HTTP"));
  EXPECT_THAT(internet->Seen(), Not(HasSubstr("other")));
  EXPECT_EQ(Stop().size(), 5);
}

TEST_F(GatewayAlone, TunnelsCarryBytesExactlyWhenManyAreSlow) {
  Start();
  std::vector<std::thread> clients;
  clients.reserve(12);
  for (char letter = 'a'; letter < 'a' + 12; ++letter) {
    clients.emplace_back([this, letter] {
      Peer peer = Tunnel("api.example.test:2525");
      EXPECT_EQ(peer.Until("\n"), "220 ready\n");
      std::string bytes;
      while (bytes.size() < 6 * kMebibyte) bytes += Cat(std::string(999, letter), bytes.size());
      std::atomic<bool> written = false;
      std::thread writer([&] {
        peer.Send(bytes);
        shutdown(peer.fd(), SHUT_WR);
        written = true;
      });
      // Reads nothing until the tunnel is full or has taken everything.
      EXPECT_TRUE(Eventually([&] {
        pollfd room{peer.fd(), POLLOUT, 0};
        return written || poll(&room, 1, 0) == 0;
      }));
      while (peer.Receive()) {
      }
      EXPECT_TRUE(peer.input == bytes);
      writer.join();
    });
  }
  for (std::thread& client : clients) client.join();
}

TEST_F(GatewayAlone, OnlyItsOwnSessionIsServed) {
  Start();
  const auto socks = [&](const std::string& password, const std::string& host) {
    return Open(Cat("\5\1\2\1\1u", static_cast<char>(password.size()), password, "\5\1\0\3"s,
                    static_cast<char>(host.size()), host, "\0\x50GET / HTTP/1.0\r\n\r\n"s))
        .UntilClosed();
  };
  EXPECT_THAT(socks("token", "api.example.test"), EndsWith("hello from api.example.test\n"));
  EXPECT_THAT(socks("token", "other.example.test"), StartsWith("\5\2\1\0\5\2"s));
  EXPECT_EQ(socks("guess", "api.example.test"), "\5\2\1\1");
  EXPECT_EQ(Open("\5\1\0"s).UntilClosed(), "\5\xff");
  for (const char* line : {"GET http://api.example.test/", "CONNECT api.example.test:443",
                           "GET /guess/api.example.test/"}) {
    EXPECT_THAT(Open(Cat(line, " HTTP/1.1\r\n\r\n")).UntilClosed(), StartsWith("HTTP/1.1 407"));
  }
}

TEST_F(GatewayAlone, BadAndStalledRequestsDisturbNoOther) {
  Start();
  Peer bystander = Tunnel("api.example.test:2525");
  Peer stalled = Open("GET http://api.example.test/ HTTP/1.1\r\nHost");
  Peer silent = Open("");
  Peer half_hello = Tunnel("api.example.test:443");
  half_hello.Send(TlsHelloFor("api.example.test").substr(0, 50));
  const std::string post = "POST http://api.example.test/refused";
  EXPECT_THAT(Ask(post, "Content-Length: 1\r\nContent-Length: 2\r\n"), StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(Ask(post, Cat("A: ", std::string(70000, 'a'), "\r\n")), StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(Open(Request(post, "Transfer-Encoding: chunked\r\n") + "zzzz\r\n").UntilClosed(),
              StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(Ask("GET http://api.example.test@other.example.test/"), StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(stalled.UntilClosed(), StartsWith("HTTP/1.1 408"));
  char byte = 0;
  EXPECT_EQ(read(silent.fd(), &byte, 1), 0) << "closed, not timed out";
  EXPECT_EQ(half_hello.UntilClosed(), "");
  bystander.Send("still here\n");
  EXPECT_EQ(bystander.Until("here\n"), "220 ready\nstill here\n");
  EXPECT_THAT(internet->Seen(), Not(HasSubstr("refused")));
  EXPECT_THAT(Stop(), ::testing::Contains(HasSubstr("hello or request stalled")));
  EXPECT_EQ(bystander.UntilClosed(), "") << "it ends with its warden";
}

TEST_F(GatewayAlone, TheMachinesProxyCarriesEveryPath) {
  for (v1::UpstreamProxy* proxy : {config.mutable_http_proxy(), config.mutable_https_proxy()}) {
    proxy->set_host("proxy.example.test");
    proxy->set_port(kCompanyProxyPort);
    proxy->set_credentials("me:pw");
  }
  config.add_no_proxy(".example.test:8080");
  config.set_roots(internet->certificate());
  Start();
  EXPECT_THAT(Ask("GET http://unknown.example.test/x"), EndsWith("the company's proxy\n"));
  EXPECT_THAT(Ask("GET https://api.example.test/"), EndsWith("hello from api.example.test\n"));
  EXPECT_EQ(Tunnel("api.example.test:2525").Until("\n"), "220 ready\n");
  EXPECT_THAT(Ask("GET http://api.example.test:8080/"), EndsWith("api.example.test:8080\n"));
  EXPECT_THAT(Ask("GET http://other.example.test/"), StartsWith("HTTP/1.1 403"));
  EXPECT_THAT(Ask("GET http://rebind.example.test:5432/"), StartsWith("HTTP/1.1 403"));
  EXPECT_THAT(Ask("TRACE http://unknown.example.test/x"), HasSubstr("the proxy's password"));
  for (const char* line :
       {"proxy GET http://unknown.example.test:80/x", "proxy CONNECT api.example.test:443",
        "proxy CONNECT api.example.test:2525", "Proxy-Authorization: Basic bWU6cHc="}) {
    EXPECT_THAT(internet->Seen(), HasSubstr(line));
  }
}

}  // namespace
}  // namespace safehouse::test
