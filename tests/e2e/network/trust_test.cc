// A private authority is trusted alike with a secret and without one.
#include "tests/e2e/network/online_world.h"

namespace safehouse::test {
namespace {

class PrivateAuthority : public OnlineWorld {
 protected:
  void SetUp() override {
    OnlineWorld::SetUp();
    if (IsSkipped()) return;
    world.Write("~/certs/company.pem", internet->certificate());
    ASSERT_TRUE(Succeeded(world.Safehouse(
        {"secret", "set", "api", "--env=KEY", "--host=api.example.test"}, kRealKey)));
  }

  // `fetch` takes a host as $1. One of the two is behind the broker, if there is one.
  void ExpectTrustEitherWay(const std::string& fetch) const {
    for (const Strings& options : {Strings{}, Strings{"--secret=api"}}) {
      const ProcessOutput output = world.Confined(
          Cat("fetch() { ", fetch, "; }; fetch api.example.test && fetch other.example.test"),
          options);
      EXPECT_TRUE(Succeeded(output)) << Join(options, " ");
    }
  }

  const std::string curl = "curl -fsS https://$1";
};

TEST_F(PrivateAuthority, NamedInAPolicy) {
  EXPECT_TRUE(Exited(world.Confined("curl -sS https://api.example.test"), 60, "certificate"));
  world.Write("~/.config/safehouse/policy.toml", "network.ca_file = '~/certs/company.pem'");
  ExpectTrustEitherWay(curl);
  const ProcessOutput listed =
      world.Confined("curl -sS https://api.example.test; grep -c BEGIN $SSL_CERT_FILE",
                     {"--allow-host=api.example.test"});
  EXPECT_THAT(listed.out, HasSubstr("hello from api.example.test\n")) << listed;
  EXPECT_THAT(listed.out, Not(::testing::EndsWith("\n1\n"))) << "the system's roots are kept";
}

TEST_F(PrivateAuthority, AMissingFileStopsOnlyASessionThatHasAGateway) {
  world.Write("~/.config/safehouse/policy.toml", "network.ca_file = '~/certs/gone.pem'");
  EXPECT_TRUE(Exited(world.Confined("true"), 0, "gone.pem"));
  EXPECT_TRUE(Exited(world.Confined("true", {"--secret=api"}), 125, "gone.pem"));
}

TEST_F(PrivateAuthority, NamedInNpmsSettings) {
  world.Setup(Cat("rm ", world.prefix, "/bin/npm"));
  REQUIRE_PROGRAM("npm");
  internet->SetFallback([](const auto&, const auto&) { return HttpAnswer("200 OK", "{}"); });
  world.Write("~/.npmrc", Cat("update-notifier=false\nfetch-retries=0\ncafile=",
                              world.Path("~/certs/company.pem"), "\n"));
  ExpectTrustEitherWay("npm ping --registry https://$1");
}

TEST_F(PrivateAuthority, NamedInGitsSettings) {
  ServeRepository([](const gateway::HttpHead&) { return true; });
  world.Setup("git config --global http.sslCAInfo ~/certs/company.pem");
  ExpectTrustEitherWay("git ls-remote https://$1/repo.git");
}

TEST_F(PrivateAuthority, TheBrokerTrustsNoFileThatASessionWrote) {
  world.environment["CURL_CA_BUNDLE"] = world.Path("ca.pem");
  const std::string fetch = "curl -sS https://api.example.test";
  ASSERT_THAT(world.Confined(fetch, {"--secret=api"}).out, HasSubstr("hello from"));
  ASSERT_TRUE(Succeeded(world.Confined("echo >>ca.pem")));
  const ProcessOutput output = world.Confined(fetch, {"--secret=api"});
  EXPECT_THAT(output.err, HasSubstr("a session could have written it"));
  EXPECT_THAT(output.out, HasSubstr("no verified TLS connection"));
}

}  // namespace
}  // namespace safehouse::test
