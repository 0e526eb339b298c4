#include "tests/e2e/network/internet.h"

#include <openssl/ssl.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <thread>

#include "lib/base/process.h"
#include "sandbox/gateway/wire/credentials.h"
#include "sandbox/gateway/wire/dns.h"
#include "tests/support/expect.h"
#include "tests/support/outcome.h"
#include "tests/support/scratch.h"

namespace safehouse::test {
namespace {

SSL_CTX* MakeServerContext(std::string& certificate) {
  const ScratchDirectory scratch;
  const std::string script =
      "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test "
      "-keyout key -out certificate -addext keyUsage=digitalSignature,keyCertSign -addext "
      "subjectAltName=DNS:api.example.test,DNS:other.example.test,DNS:git.example.test,"
      "DNS:api.anthropic.com,DNS:api.openai.com";
  EXPECT_TRUE(Succeeded(
      Must(CaptureProcess({.arguments = {"sh", "-c", script}, .directory = scratch.path()}))));
  certificate = Must(ReadFile(scratch / "certificate"));
  SSL_CTX* context = SSL_CTX_new(TLS_server_method());
  SSL_CTX_use_certificate_file(context, (scratch / "certificate").c_str(), SSL_FILETYPE_PEM);
  SSL_CTX_use_PrivateKey_file(context, (scratch / "key").c_str(), SSL_FILETYPE_PEM);
  return context;
}

void EchoToEnd(Peer& client) {
  while (client.Send(std::exchange(client.input, {})) && client.Receive()) {
  }
}

}  // namespace

Internet& Internet::Reset() {
  static auto* const internet = new Internet(/*on_loopback=*/false);
  return internet->Cleared();
}

Internet& Internet::ResetOnLoopback() {
  static auto* const internet = new Internet(/*on_loopback=*/true);
  return internet->Cleared();
}

Internet& Internet::Cleared() {
  const std::lock_guard lock(mutex_);
  seen_.clear();
  fallback_ = nullptr;
  return *this;
}

// The servers' threads outlive main, and OpenSSL would lose their state if it cleaned up at exit.
[[maybe_unused]] const int kOpenSslStarted = OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);

Internet::Internet(bool on_loopback) {
  signal(SIGPIPE, SIG_IGN);
  const auto secure_web = [this, context = MakeServerContext(certificate_)](Peer& client) {
    if (client.AcceptTls(context)) ServeWeb(client);
  };
  if (on_loopback) {
    tls_port_ = Serve("127.0.0.1", 0, secure_web);
    return;
  }
  BecomeTheInternet();
  std::thread(&Internet::ServeNames, this, BindSocket(SOCK_DGRAM, kServerAddress, 53)).detach();
  const auto web = [this](Peer& client) { ServeWeb(client); };
  Serve(kServerAddress, 80, web);
  Serve(kServerAddress, 8080, web);
  Serve("127.0.0.1", kMachineServicePort, web);
  tls_port_ = Serve(kServerAddress, 443, secure_web);
  Serve(kServerAddress, kGreeterPort, [](Peer& client) {
    if (client.Send("220 ready\n")) EchoToEnd(client);
  });
  Serve(kServerAddress, kCompanyProxyPort, [this](Peer& client) { ServeAsProxy(client); });
}

uint16_t Internet::Serve(const char* address, uint16_t port,
                         const std::function<void(Peer&)>& handler) {
  UniqueFd bound = BindSocket(SOCK_STREAM, address, port);
  port = PortOf(bound.get());
  std::thread([listener = std::move(bound), handler] {
    while (UniqueFd accepted{accept(listener.get(), nullptr, nullptr)}) {
      std::thread([client = Peer(std::move(accepted)), handler]() mutable {
        handler(client);
      }).detach();
    }
  }).detach();
  return port;
}

void Internet::Note(std::string_view text) {
  const std::lock_guard lock(mutex_);
  seen_ += text;
}

std::string Internet::Seen() const {
  const std::lock_guard lock(mutex_);
  return seen_;
}

void Internet::SetFallback(
    std::function<std::string(const gateway::HttpHead&, const std::string&)> answer) {
  const std::lock_guard lock(mutex_);
  fallback_ = std::move(answer);
}

void Internet::ServeNames(UniqueFd socket) {
  for (;;) {
    std::array<char, 512> packet{};
    sockaddr_storage from{};
    socklen_t size = sizeof from;
    auto* client = reinterpret_cast<sockaddr*>(&from);
    const ssize_t count = recvfrom(socket.get(), packet.data(), packet.size(), 0, client, &size);
    if (count < 0) continue;
    const auto query = gateway::ParseDnsQuery({packet.data(), static_cast<size_t>(count)});
    Note(Cat("dns ", query ? query->name : packet.data(), "\n"));
    if (!query) continue;
    const bool rebinds = query->name == "rebind.example.test";
    const auto status = query->name.starts_with("unknown.") ? gateway::DnsStatus::kNoSuchName
                                                            : gateway::DnsStatus::kFound;
    const std::string response =
        DnsResponse(*query, status, IpAddress::Parse(rebinds ? "127.0.0.1" : kServerAddress));
    sendto(socket.get(), response.data(), response.size(), 0, client, size);
  }
}

void Internet::ServeWeb(Peer& client) {
  for (;;) {
    gateway::HttpReader request(gateway::HttpReader::Kind::kRequest);
    while (!request.ReadHead(client.input).value_or(false)) {
      if (!client.Receive()) return;
    }
    Note(request.head().Serialize());
    if (request.head().Count("expect") != 0) client.Send("HTTP/1.1 100 Continue\r\n\r\n");
    std::string body;
    // This one is answered before its body ends, which only an unbuffered path can show.
    const bool early = request.head().target == "/first-bytes";
    while (request.ReadBody(client.input, body) && !request.done() && !(early && !body.empty())) {
      if (!client.Receive()) return;
    }
    Note(body.substr(0, 200));
    if (!Respond(client, request.head(), body) || !request.keeps_alive()) return;
  }
}

bool Internet::Respond(Peer& client, const gateway::HttpHead& request, const std::string& body) {
  const std::string path = request.target.substr(0, request.target.find('?'));
  if (path == "/socket") {
    client.Send("HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n");
    EchoToEnd(client);
    return false;
  }
  if (path == "/stream") {
    // Never ends, so its first event arrives only if nothing waits for the rest.
    client.Send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n6\r\nfirst\n\r\n");
    client.UntilClosed();
    return false;
  }
  if (path == "/until-close" || path == "/then-close") {
    client.Send(path == "/then-close" ? HttpAnswer("200 OK", "bye\n")
                                      : "HTTP/1.1 200 OK\r\n\r\nall");
    return false;
  }
  if (path == "/echo") return client.Send(HttpAnswer("200 OK", body));
  if (path == "/redirect") {
    return client.Send(HttpAnswer("302 Found", "", "Location: https://other.example.test/\r\n"));
  }
  std::unique_lock lock(mutex_);
  const auto fallback = fallback_;
  lock.unlock();
  const std::string greeting = Cat("hello from ", request.Value("host"), "\n");
  return client.Send(fallback ? fallback(request, body) : HttpAnswer("200 OK", greeting));
}

void Internet::ServeAsProxy(Peer& client) {
  const std::string head = client.Until("\r\n\r\n");
  Note("proxy " + head);
  if (head.find(gateway::EncodeBasic("me:wrong")) != std::string::npos) {
    client.Send(HttpAnswer("407 Proxy Authentication Required", ""));
    return;
  }
  if (!head.starts_with("CONNECT ")) {
    client.Send(HttpAnswer("200 OK", "hello from the company's proxy\n"));
    return;
  }
  Peer server =
      Peer::Dial(kServerAddress, static_cast<uint16_t>(std::stoi(head.substr(head.find(':') + 1))));
  client.Send("HTTP/1.0 200 Connected\r\n\r\n");
  client.JoinTo(server);
}

std::string HttpAnswer(std::string_view status, std::string_view body, std::string_view headers) {
  return Cat("HTTP/1.1 ", status, "\r\n", headers, "Content-Length: ", body.size(), "\r\n\r\n",
             body);
}

std::string TlsHelloFor(const std::string& name) {
  const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  const std::shared_ptr<SSL> client(SSL_new(context.get()), SSL_free);
  SSL_set_bio(client.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_tlsext_host_name(client.get(), name.c_str());
  SSL_connect(client.get());
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(SSL_get_wbio(client.get()), &bytes);
  return {bytes, static_cast<size_t>(size)};
}

}  // namespace safehouse::test
