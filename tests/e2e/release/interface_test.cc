// What a release offered to people and their scripts is still there.
#include "frozen_release.h"

namespace safehouse::test {
namespace {

class Interface : public FrozenReleaseTest {
 protected:
  std::string Script(const std::string& name) const { return world.root + "/scripts/" + name; }
};

TEST_P(Interface, KeepsEveryCommandAndFlag) {
  ExpectEveryLineOf("commands.txt", world.Host("python3 " + Script("commands.py")));
}

TEST_P(Interface, KeepsEveryModule) {
  ExpectEveryLineOf("modules.txt", world.Host("bash " + Script("modules.sh")));
}

TEST_P(Interface, KeepsEveryPolicyKey) {
  const std::string check = "python3 " + Script("policy_keys.py");
  ExpectEveryLineOf("policy_keys.txt", world.Host(check, Frozen("policy_keys.txt")));

  const ProcessOutput unknown = world.Host(
      check, "policy: dney = []\nmodule: dney = []\nteam: dney = []\nteam repository: dney = []\n");
  EXPECT_TRUE(Succeeded(unknown));
  EXPECT_EQ(unknown.out, "\n");
}

TEST_P(Interface, KeepsEveryGrpcMethodFieldAndValue) {
  // Not as the world's user, who may be unable to enter the source tree.
  ExpectEveryLineOf("grpc_api.txt",
                    Must(CaptureProcess({.arguments = {"/usr/bin/python3", Script("grpc_api.py"),
                                                       PROTOC_PROGRAM, SourcePath("proto")}},
                                        {"", 120})));
}

TEST_P(Interface, TheDaemonServesEveryGrpcMethod) {
  ASSERT_TRUE(Succeeded(world.Safehouse({"daemon", "start"})));
  world.environment["STATE"] = world.state;
  world.Write("empty-message", std::string(5, '\0'));
  const auto call = [&](const std::string& method,
                        const char* body = "--data-binary @empty-message") {
    return world.Setup(R"sh(curl -sS --http2-prior-knowledge --unix-socket "$STATE/daemon.sock" \
        -H 'content-type: application/grpc' -H 'te: trailers' \
        -H "safehouse-token: $(cat "$STATE/token")" -D - -o /dev/null http://localhost/)sh" +
                       Cat(method, " ", body));
  };
  const auto unimplemented = HasSubstr("grpc-status: 12\r");
  const auto unauthenticated = HasSubstr("grpc-status: 16\r");
  // The server answers this one before it reads, and would reset a body that is still on its way.
  ASSERT_THAT(call("safehouse.v1.Daemon/Unknown", "-X POST"), unimplemented);
  ASSERT_THAT(call("grpc.health.v1.Health/Check"), HasSubstr("grpc-status: 0\r"));
  for (const std::string& line : LinesOf(Frozen("grpc_api.txt"))) {
    if (!line.starts_with("rpc ")) continue;
    EXPECT_THAT(
        call(line.substr(4, line.find(" (") - 4)),
        testing::AllOf(HasSubstr("grpc-status: "), Not(unimplemented), Not(unauthenticated)))
        << line;
  }
}

// Fails if a release is frozen before json_fields.sh has learnt its new commands.
TEST_P(Interface, HasFrozenFieldsForEveryJsonCommand) {
  std::set<std::string> shown;
  for (const std::string& line : LinesOf(Frozen("json_fields.txt"))) {
    if (line.find(": .") == std::string::npos) continue;
    shown.insert(line.substr(0, std::min(line.find_first_of(",:"), line.find(" ["))));
  }
  for (const std::string& line : LinesOf(Frozen("commands.txt"))) {
    if (!line.ends_with(" --json")) continue;
    EXPECT_TRUE(shown.contains(line.substr(0, line.rfind(' ')))) << line;
  }
}

FOR_EVERY_RELEASE(Interface);

}  // namespace
}  // namespace safehouse::test
