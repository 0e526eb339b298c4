// The daemon's gRPC server, as a client other than ours meets it.
#include "lib/base/platform.h"
#include "lib/ipc/daemon_contract.h"
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

class Rpc : public WorldTest {
 protected:
  void SetUp() override {
    daemon_ = world.Query({"daemon", "start"}).at(0)["pid"];
    world.environment["STATE"] = world.state;
  }

  // Returns the answer's headers and trailers.
  std::string Call(const std::string& method, const std::string& message, bool with_token) {
    world.Write("request", std::string(4, '\0') + static_cast<char>(message.size()) + message);
    return world.Setup(Cat(
        R"sh(curl -sS --http2-prior-knowledge --unix-socket "$STATE/daemon.sock" -o /dev/null -D - )sh",
        "-H 'content-type: application/grpc' -H 'te: trailers' --data-binary @request ",
        with_token ? R"sh(-H "safehouse-token: $(cat "$STATE/token")")sh" : "",
        " http://localhost/", method));
  }

  pid_t daemon_ = 0;
};

TEST_F(Rpc, EveryMethodNeedsTheToken) {
  const ProcessOutput listed = Must(CaptureProcess(
      {.arguments = {
           "/bin/sh", "-c",
           R"(awk -F'[ (]+' '/^service / { s = $2 } /^  rpc / { print s "/" $3 }' "$0"/*)",
           SourcePath("proto/safehouse/v1")}}));
  ASSERT_THAT(listed.out, HasSubstr("Compiler/Compile\n"));
  for (const std::string_view line : SplitLines(listed.out)) {
    EXPECT_THAT(Call(Cat("safehouse.v1.", line), "", false), HasSubstr("grpc-status: 16\r"))
        << line;
  }
  EXPECT_THAT(Call("safehouse.v1.Daemon/Status", "", true), HasSubstr("grpc-status: 0\r"));
}

TEST_F(Rpc, SaysWhyARequestIsUnreadable) {
  const std::string answer = Call("safehouse.v1.Sessions/Show", "\x0a\x01\xff", true);
  EXPECT_THAT(answer, HasSubstr("grpc-status: 3\r"));
  EXPECT_THAT(answer, HasSubstr("UTF-8"));
}

TEST_F(Rpc, HealthKnowsEachServiceWithoutAToken) {
  const auto check = [&](const std::string& service) {
    const std::string field{'\x0a', static_cast<char>(service.size())};
    return Call("grpc.health.v1.Health/Check", field + service, false);
  };
  EXPECT_THAT(check("safehouse.v1.Teams"), HasSubstr("grpc-status: 0\r"));
  EXPECT_THAT(check("safehouse.v1.Unknown"), HasSubstr("grpc-status: 5\r"));
}

TEST_F(Rpc, LetsGoOfAFollowerThatIsKilled) {
  if (kIsDarwin) GTEST_SKIP() << "reads /proc";
  const auto threads = [&] { return Must(ListDirectory(Cat("/proc/", daemon_, "/task"))).size(); };
  EXPECT_TRUE(Refused(world.Confined("echo > ~/refused"), EACCES));
  world.Setup(
      "for i in $(seq 30); do safehouse denials --follow >seen$i 2>&1 & echo $!; done >pids");
  EXPECT_TRUE(Eventually(
      [&] { return world.Setup("grep -l /refused seen* | grep -c . || true") == "30\n"; }));
  const size_t while_followed = threads();
  world.Setup("kill -9 $(cat pids)");
  EXPECT_TRUE(Eventually([&] { return threads() <= while_followed - 25; }));
}

}  // namespace
}  // namespace safehouse::test
