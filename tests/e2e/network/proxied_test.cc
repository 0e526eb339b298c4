// The allowlist and the broker as every platform has them: through the proxy variables, to names
// that the policy pins to servers on loopback. These need neither root nor a namespace.
#include "tests/e2e/network/online_world.h"

namespace safehouse::test {
namespace {

class Proxied : public OnlineWorld {
 protected:
  void SetUp() override {
    Attach(Internet::ResetOnLoopback());
    world.Write("~/company.pem", internet->certificate());
    world.Write("~/.config/safehouse/policy.toml", R"([network]
        ca_file = '~/company.pem'
        hosts = { 'api.example.test' = '127.0.0.1', 'other.example.test' = '127.0.0.1' })");
    api = Cat("api.example.test:", internet->tls_port());
    other = Cat("other.example.test:", internet->tls_port());
  }

  void SetSecret() const {
    ASSERT_TRUE(Succeeded(world.Safehouse(
        {"secret", "set", "api", "--store=file", "--env=KEY", "--host", api, "--path=/v1"},
        kRealKey)));
  }

  std::string api;
  std::string other;
};

TEST_F(Proxied, OnlyAListedHostIsReachedAndARefusalIsRecorded) {
  const auto fetch = [&](const std::string& arguments) {
    return world.Confined("curl -sS " + arguments, {"--allow-host", api});
  };
  const std::string hello = Cat("hello from ", api, "\n");
  EXPECT_EQ(fetch("https://" + api).out, hello);
  EXPECT_EQ(fetch("-x socks5h://${ALL_PROXY#*//} https://" + api).out, hello);
  ASSERT_TRUE(Succeeded(world.Host(Cat("curl -k https://127.0.0.1:", internet->tls_port()))));
  EXPECT_TRUE(Exited(fetch(Cat("-k --noproxy '*' https://127.0.0.1:", internet->tls_port())), 7));
  EXPECT_THAT(fetch("https://" + other).err, HasSubstr("response 403"));
  EXPECT_THAT(internet->Seen(), Not(HasSubstr("other")));
  EXPECT_THAT(AwaitDenial(other)["fix"], HasSubstr("safehouse allow connect " + other));
}

TEST_F(Proxied, GitClones) {
  ServeRepository([](const auto&) { return true; });
  const ProcessOutput output = world.Confined(
      Cat("cd $(mktemp -d) && git clone -q https://", api, "/repo.git && cat repo/file"),
      {"--allow-host", api});
  EXPECT_EQ(output.out, "cloned\n") << output;
}

TEST_F(Proxied, AGrantTakesEffectInTheRunningSession) {
  const std::string session =
      StartSession(Cat("get() { curl -sf https://", api, "; echo .; }\n",
                       "get >before; await granted; get >result; mv result after"),
                   {"--net=allowlist"});
  AwaitFile("before");
  EXPECT_TRUE(Succeeded(world.Safehouse({"allow", "connect", api, "--session", session})));
  world.Write("granted", "");
  AwaitFile("after");
  EXPECT_EQ(world.Read("before"), ".\n");
  EXPECT_EQ(world.Read("after"), Cat("hello from ", api, "\n.\n"));
}

TEST_F(Proxied, TheKeyGoesOnlyToItsHostAndPathAndNeverIntoTheSession) {
  SetSecret();
  const auto fetch = [&](const std::string& place) {
    return world.Confined(Cat("env; curl -sS -H \"Authorization: Bearer $KEY\" https://", place),
                          {"--secret=api", "--allow-host", other});
  };
  EXPECT_THAT(fetch(other + "/v1").out, HasSubstr("hello from other"));
  EXPECT_THAT(fetch(api + "/v2").out, HasSubstr("the secret api is not for GET /v2"));
  EXPECT_THAT(internet->Seen(), Not(HasSubstr(kRealKey)));
  const ProcessOutput output = fetch(api + "/v1");
  EXPECT_THAT(output.out, AllOf(HasSubstr("hello from api"), Not(HasSubstr(kRealKey)))) << output;
  EXPECT_THAT(internet->Seen(), HasSubstr(Cat("Bearer ", kRealKey, "\r\n")));
}

}  // namespace
}  // namespace safehouse::test
