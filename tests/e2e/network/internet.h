#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "sandbox/gateway/wire/http_message.h"
#include "tests/e2e/network/peer.h"

namespace safehouse::test {

// From the block reserved for documentation, which the gateway takes for public.
inline constexpr const char* kServerAddress = "203.0.113.10";
inline constexpr const char* kRealKey = "sk-ant-api03-REAL0123456789abcdefghijklmnopqrstuvwxyzREAL";
inline constexpr uint16_t kGreeterPort = 2525;
inline constexpr uint16_t kCompanyProxyPort = 3128;
inline constexpr uint16_t kMachineServicePort = 5432;  // HTTP, on loopback

// All that a test's network namespace has besides loopback: a DNS server that gives every name
// kServerAddress, and there HTTP, HTTPS, a greeter that speaks first and a company's proxy. The
// certificate is for api, other and git.example.test and api.anthropic.com.
class Internet {
 public:
  // Needs IsolateMachine. It lasts as long as the process, and each call clears its record.
  static Internet& Reset();
  // Only the HTTPS server, at tls_port() of 127.0.0.1, which any account on any platform can have.
  static Internet& ResetOnLoopback();
  uint16_t tls_port() const { return tls_port_; }

  // Everything that arrived: "dns NAME", "proxy HEAD", and requests with their first bytes.
  std::string Seen() const;
  const std::string& certificate() const { return certificate_; }

  // Returns the port.
  uint16_t Serve(const char* address, uint16_t port, const std::function<void(Peer&)>& handler);

  // Handles requests whose path the server does not know, by returning a whole response.
  void SetFallback(std::function<std::string(const gateway::HttpHead&, const std::string&)> answer);

 private:
  explicit Internet(bool on_loopback);
  Internet& Cleared();
  void Note(std::string_view text);
  void ServeNames(UniqueFd socket);
  void ServeWeb(Peer& client);
  bool Respond(Peer& client, const gateway::HttpHead& request, const std::string& body);
  void ServeAsProxy(Peer& client);

  mutable std::mutex mutex_;
  std::string seen_;
  std::string certificate_;
  uint16_t tls_port_ = 0;
  std::function<std::string(const gateway::HttpHead&, const std::string&)> fallback_;
};

// Gives the namespace kServerAddress, and makes that its DNS server.
void BecomeTheInternet();

std::string HttpAnswer(std::string_view status, std::string_view body,
                       std::string_view headers = "");

// What OpenSSL's client sends first.
std::string TlsHelloFor(const std::string& name);

}  // namespace safehouse::test
