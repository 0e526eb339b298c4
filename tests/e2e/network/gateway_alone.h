#pragma once

#include <sys/socket.h>

#include <thread>

#include "lib/base/unix_socket.h"
#include "lib/policy/host_rules.h"
#include "safehouse/v1/gateway.pb.h"
#include "sandbox/gateway/wire/credentials.h"
#include "tests/e2e/network/internet.h"
#include "tests/support/world.h"

namespace safehouse::test {

using ::testing::EndsWith;
using ::testing::StartsWith;

// The gateway alone, with the test as its warden and raw bytes as its clients.
class GatewayAlone : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!IsolateMachine()) GTEST_SKIP() << "needs root on Linux, for a network of its own";
    internet = &Internet::Reset();
    config.set_session("abc");
    config.set_token("token");
    config.set_stall_millis(3000);
    config.mutable_policy()->set_mode(v1::NETWORK_MODE_ALLOWLIST);
    for (const char* host : {"api.example.test", "api.example.test:2525", "api.example.test:8080",
                             "rebind.example.test:5432", "unknown.example.test"}) {
      *config.mutable_policy()->add_hosts() = Must(ParseHostRule(host));
    }
  }

  void TearDown() override {
    if (warden_) Stop();
  }

  void Start() {
    const UniqueFd listener = BindSocket(SOCK_STREAM, "127.0.0.1", 0);
    port = PortOf(listener.get());
    auto ends = Must(MakeSocketPair());
    warden_ = std::move(ends.first);
    pid_ = Must(StartProcess({.arguments = {BuildPath("libexec/safehouse/safehouse-gateway")},
                              .descriptors = {-1, -1, STDERR_FILENO, ends.second.get()}}));
    Must(SendFrame(warden_.get(), config.SerializeAsString(), {listener.get()}));
    reader_ = std::thread([this] {
      while (const auto frame = ReceiveFrame(warden_.get())) {
        v1::GatewayReport report;
        EXPECT_TRUE(report.ParseFromString(frame->bytes));
        const v1::Denial& denial = report.event().denial();
        if (denial.count() != 0) denials_.push_back(Cat(denial.target(), ": ", denial.rule()));
      }
    });
  }

  // Returns the denials.
  Strings Stop() {
    shutdown(warden_.get(), SHUT_WR);
    EXPECT_EQ(WaitForExit(pid_), 0);
    reader_.join();
    warden_.Reset();
    return denials_;
  }

  Peer Open(std::string_view bytes) const {
    Peer peer = Peer::Dial("127.0.0.1", port);
    peer.Send(bytes);
    return peer;
  }

  static std::string Request(std::string_view line, std::string_view headers = "") {
    return Cat(line, " HTTP/1.1\r\nProxy-Authorization: ", gateway::EncodeBasic("u:token"), "\r\n",
               headers, "\r\n");
  }

  std::string Ask(std::string_view line, std::string_view headers = "") const {
    return Open(Request(line, Cat("Connection: close\r\n", headers))).UntilClosed();
  }

  Peer Tunnel(std::string_view target) const {
    Peer peer = Open(Request(Cat("CONNECT ", target)));
    EXPECT_THAT(peer.Until("\r\n\r\n"), StartsWith("HTTP/1.1 200"));
    return peer;
  }

  Internet* internet = nullptr;
  v1::GatewayConfig config;
  uint16_t port = 0;

 private:
  UniqueFd warden_;
  pid_t pid_ = 0;
  std::thread reader_;
  Strings denials_;
};

}  // namespace safehouse::test
