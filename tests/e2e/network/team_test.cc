#include "tests/e2e/network/online_world.h"

namespace safehouse::test {
namespace {

constexpr const char* kSendsKey = "curl -sS -H \"Authorization: Bearer $KEY\" https://";

class OnlineTeam : public OnlineWorld {
 protected:
  void Publish(const std::string& rules) {
    world.Write("~/company.pem", internet->certificate());
    world.Write("~/acme/team.toml", Cat("name = 'acme'\nversion = ", ++version_,
                                        "\nnetwork.ca_file = '~/company.pem'\n", rules));
    world.Setup(
        "[ -e ~/key ] || safehouse team keygen ~/key; safehouse team sign ~/acme --key ~/key && "
        "safehouse team join ~/acme --key ~/key.pub");
  }

  // Whether the real value arrives, when a session sends its variable there.
  bool KeyReaches(const std::string& host) {
    Attach(Internet::Reset());
    std::ignore = world.Confined(kSendsKey + host);
    return internet->Seen().find(kRealKey) != std::string::npos;
  }

  static std::string BoundTo(const char* host) {
    return Cat("run.secrets = ['api']\n[secret.api]\nenv = 'KEY'\nhost = '", host, "'\n");
  }

 private:
  int version_ = 0;
};

TEST_F(OnlineTeam, ATrialOfAnAllowlistLearnsNamesOnAnOpenNetworkAndRefusesNone) {
  Publish("trial.network.allow = ['api.example.test']\n");
  const ProcessOutput output = world.Confined(
      "set -e; for host in api other; do curl -fsS https://$host.example.test; done; curl -fsS "
      "--noproxy '*' http://git.example.test");
  ASSERT_TRUE(Succeeded(output));
  EXPECT_THAT(output.out, HasSubstr("hello from other.example.test"));
  EXPECT_EQ(AwaitDenial("connect other.example.test:443")["refused"], false);
  EXPECT_THAT(AwaitDenial(Cat("address ", kServerAddress, ":80"))["rule"],
              HasSubstr("unless its name is listed"));
  EXPECT_EQ(world.Query({"denials"}).size(), 2);

  // The machine's own servers would be out of reach, and the session's would not.
  const std::string servers =
      Cat("curl -fsS localhost:", kMachineServicePort, R"sh( && python3 -c "import socket
for port in 0, 8123:
    server = socket.create_server(('127.0.0.1', port))
    socket.create_connection(server.getsockname())")sh");
  ASSERT_TRUE(Succeeded(world.Confined(servers)));
  AwaitDenial(Cat("connect localhost:", kMachineServicePort));
  EXPECT_EQ(world.Query({"denials", "--session", "last"}).size(), 1);
}

TEST_F(OnlineTeam, AMemberGivesOnlyTheValueAndIsToldHow) {
  Publish(BoundTo("api.example.test"));
  EXPECT_TRUE(Exited(world.Confined("true"), 0, "fix: safehouse secret set api"));
  Publish("[secret.api]\nenv = 'KEY'\nhost = 'api.example.test'\nrequired = true\n");
  EXPECT_TRUE(Exited(world.Confined("true"), 125, "team acme requires the secret api"));
  EXPECT_THAT(world.Setup("safehouse team status"), HasSubstr("run: safehouse secret set api"));
  EXPECT_TRUE(
      Exited(world.Safehouse({"secret", "set", "api"}, kRealKey), 0, "api.example.test:443"));
  EXPECT_TRUE(KeyReaches("api.example.test"));
  EXPECT_TRUE(
      Exited(world.Confined("true", {"--no-secrets", "--env-pass=KEY"}), 125, "env deny KEY"));
}

TEST_F(OnlineTeam, ASetCannotSendAStoredValueToAnotherHostUnapproved) {
  Publish(BoundTo("api.example.test"));
  ASSERT_TRUE(Succeeded(world.Safehouse({"secret", "set", "api"}, kRealKey)));
  Publish(BoundTo("api.example.test") + "deny = 'GET /admin'\n");
  EXPECT_FALSE(KeyReaches("api.example.test/admin"));
  Publish(BoundTo("other.example.test"));
  EXPECT_FALSE(KeyReaches("other.example.test"));
  EXPECT_TRUE(KeyReaches("api.example.test"));
  EXPECT_THAT(world.Confined("true").err, HasSubstr("fix: safehouse secret approve api"));
  EXPECT_TRUE(
      Exited(world.Safehouse({"secret", "set", "api"}, kRealKey), 0, "your own binding stays"));
  EXPECT_FALSE(KeyReaches("other.example.test"));
  EXPECT_TRUE(Exited(world.Safehouse({"secret", "approve", "api"}), 125, "pass --yes"));
  world.Setup("safehouse secret approve api --yes");
  EXPECT_TRUE(KeyReaches("other.example.test"));

  // Nor can it loosen a binding that the member made.
  ASSERT_TRUE(Succeeded(world.Safehouse(
      {"secret", "set", "api", "--env=KEY", "--host=other.example.test", "--method=POST"},
      kRealKey)));
  EXPECT_FALSE(KeyReaches("other.example.test"));
}

TEST_F(OnlineTeam, AWrappedServerUsesABrokeredSecretInPlaceOfItsToken) {
  Publish("");
  ASSERT_TRUE(Succeeded(
      world.Safehouse({"secret", "set", "api", "--env=KEY", "--host=api.example.test"}, kRealKey)));
  const Json server{{"command", "sh"},
                    {"args", {"-c", Cat("echo $KEY; ", kSendsKey, "api.example.test")}},
                    {"env", {{"KEY", kRealKey}}}};
  world.Write("~/.cursor/mcp.json", Json{{"mcpServers", {{"s", server}}}}.dump());
  EXPECT_TRUE(
      Exited(world.Safehouse({"mcp", "wrap", "s", "--secret", "api"}), 0, "delete the real token"));
  world.environment["KEY"] = kRealKey;
  const ProcessOutput output =
      world.Safehouse(Json::parse(world.Read("~/.cursor/mcp.json"))["mcpServers"]["s"]["args"]);
  EXPECT_TRUE(Exited(output, 0, "safehouseplaceholder"));
  EXPECT_THAT(output.out, Not(HasSubstr(kRealKey)));
  EXPECT_THAT(internet->Seen(), HasSubstr(kRealKey));
}

}  // namespace

}  // namespace safehouse::test
