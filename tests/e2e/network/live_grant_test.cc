// A live host grant either holds and is recorded, or neither.
#include <csignal>

#include "tests/e2e/network/online_world.h"

namespace safehouse::test {
namespace {

class LiveHostGrant : public OnlineWorld {
 protected:
  void SetUp() override {
    OnlineWorld::SetUp();
    if (IsSkipped()) return;
    session_ = StartSession(R"(curl -s api.example.test >before; await granted
        until curl -sf api.example.test >after; do :; done; await end)",
                            {"--net=allowlist"});
    AwaitFile("before");
  }

  [[nodiscard]] ProcessOutput Allow(const char* host) const {
    return world.Safehouse({"allow", "connect", host, "--session", session_});
  }

  bool IsRecorded(std::string_view host) const {
    return world.Safehouse({"why", "connect", std::string(host), "--session", session_}).status ==
           0;
  }

 private:
  std::string session_;
};

TEST_F(LiveHostGrant, OneThatTheGatewayIsSlowToTakeHoldsAndIsRecorded) {
  EXPECT_FALSE(IsRecorded("api.example.test"));
  for (const pid_t pid : GatewayProcesses()) kill(pid, SIGSTOP);
  EXPECT_TRUE(Succeeded(Allow("api.example.test")));
  EXPECT_TRUE(Eventually([&] { return IsRecorded("api.example.test"); }));
  for (const pid_t pid : GatewayProcesses()) kill(pid, SIGCONT);
  world.Write("granted", "");
  AwaitFile("after");
  EXPECT_EQ(world.Read("after"), "hello from api.example.test\n");
}

TEST_F(LiveHostGrant, OneForADeadGatewayFailsAndIsNotRecorded) {
  for (const pid_t pid : GatewayProcesses()) kill(pid, SIGKILL);
  EXPECT_THAT(AwaitDenial("tunnel the network")["rule"], HasSubstr("gateway is not running"));
  EXPECT_TRUE(Exited(Allow("api.example.test"), 125, "gateway is not running"));
  EXPECT_FALSE(IsRecorded("api.example.test"));
}

}  // namespace
}  // namespace safehouse::test
