// Names, addresses and rules. Private and metadata addresses are judged here, never dialled.
#include <rapidcheck.h>

#include "lib/base/strings.h"
#include "lib/policy/host_rules.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "tests/support/expect.h"

namespace safehouse::test {
namespace {

using namespace std::string_literals;

class HostRules : public ::testing::Test {
 protected:
  HostRules() { policy.set_mode(v1::NETWORK_MODE_ALLOWLIST); }

  v1::HostRule& Allow(std::string_view text, uint32_t at = layer::kUser) {
    v1::HostRule& rule = *policy.add_hosts() = Must(ParseHostRule(text));
    rule.set_layer(at);
    *rule.mutable_origin() = MakeOrigin("/home/u/policy.toml", "", 7);
    return rule;
  }
  v1::HostRule& Deny(std::string_view text, uint32_t at = layer::kUser) {
    v1::HostRule& rule = Allow(text, at);
    rule.set_deny(true);
    return rule;
  }
  bool Reaches(std::string_view text) const {
    const auto endpoint = ParseEndpoint(text, 443);
    return endpoint && DecideHost(policy, *endpoint).allowed;
  }
  HostVerdict At(const char* address) const {
    return DecideAddress(policy, {"api.example.com", 443}, IpAddress::Parse(address).value());
  }
  v1::Denial Explain(const HostVerdict& verdict) const {
    return ExplainHostDenial(policy, {"api.example.com", 443}, verdict, "/home/u", "abc");
  }

  v1::NetworkPolicy policy;
};

TEST_F(HostRules, OnlyTheNameItselfMatches) {
  EXPECT_FALSE(Reaches("api.example.com")) << "an empty allowlist";
  Allow("api.example.com");
  for (const char* same : {"api.example.com", "API.Example.COM", "api.example.com.:80"}) {
    EXPECT_TRUE(Reaches(same)) << same;
  }
  for (const std::string& other :
       {"api.example.com.evil.test"s, "evilapi.example.com"s, "x.api.example.com"s,
        "api.example.com@evil.test"s, "u@api.example.com"s, "api.example.com\0.evil.test"s,
        "api.example.com.."s, "api.example.com:22"s, "api.example.com:65979"s, " api.example.com"s,
        "api.example.com:+443"s, "api%2eexample.com"s, "[api.example.com]"s, "*.example.com"s}) {
    EXPECT_FALSE(Reaches(other)) << other;
  }
}

TEST_F(HostRules, WildcardsCoverNamesBelowAndNeverAddresses) {
  Allow("*.example.org");
  EXPECT_TRUE(Reaches("a.b.example.org"));
  EXPECT_FALSE(Reaches("example.org"));
  EXPECT_FALSE(Reaches("notexample.org"));
  Allow("*");
  EXPECT_TRUE(Reaches("example.org"));
  for (const char* address : {"203.0.113.9", "localhost", "[::1]", "[2001:db8::1]"}) {
    EXPECT_FALSE(Reaches(address)) << address;
  }
  for (const char* bad : {"a*.example.org", "*.*.org", "*.", "*.10.0.0.1", "https://x.org", ""}) {
    EXPECT_THAT(ErrorOf(ParseHostRule(bad)), HasSubstr("HOST:PORT")) << bad;
  }
}

TEST(HostNames, AnAddressHasOneSpelling) {
  for (const char* text : {"2130706433", "0x7f000001", "127.1", "0177.0.0.1", "127.0.0.01",
                           "1.2.3.4.", "0x7f.0x1", "fe80::1%eth0", "1.2.3.256"}) {
    EXPECT_FALSE(ParseHostName(text)) << text;
  }
  EXPECT_EQ(Must(ParseHostName("::FFFF:a9fe:a9fe")), "169.254.169.254");
  EXPECT_EQ(Must(ParseEndpoint("[0:0::1]:5432")).ToString(), "localhost:5432");
  EXPECT_EQ(Must(ParseEndpoint("[2001:DB8:0::1]:22")).ToString(), "[2001:db8::1]:22");
  EXPECT_FALSE(ParseHostName(std::string(64, 'a') + ".com"));
}

TEST(HostNames, WhatIsAcceptedReadsBackAsItself) {
  EXPECT_TRUE(rc::check([] {
    const auto pieces = *rc::gen::resize(
        7, rc::gen::container<Strings>(rc::gen::element("a"s, "B"s, "."s, ":"s, "::"s, "1"s, "0x"s,
                                                        "["s, "]"s, "-"s, "1.2.3.4"s, "@"s)));
    const auto endpoint = ParseEndpoint(Join(pieces, ""));
    if (endpoint) RC_ASSERT(Must(ParseEndpoint(endpoint->ToString())) == *endpoint);
  }));
}

TEST(HostNames, ServersOfRemotes) {
  const auto server = [](const char* url) {
    return ParseServerUrl(url).value_or(Endpoint{"none"}).ToString();
  };
  EXPECT_EQ(server("https://u:p@Git.example.com/a@b.git"), "git.example.com:443");
  EXPECT_EQ(server("git@git.example.com:team/x.git"), "git.example.com:22");
  EXPECT_EQ(server("git.example.com:a]@b.org:c"), "git.example.com:22");
  EXPECT_EQ(server("ssh://git@[2001:db8::1]:2222/x"), "[2001:db8::1]:2222");
  for (const char* url : {"../x", "/a/b:c", "file:///x", "ext::sh -c x", "https://a\\@b.org/"}) {
    EXPECT_EQ(server(url), "none") << url;
  }
}

TEST_F(HostRules, ADenyYieldsOnlyToALaterLayerThatNamesIt) {
  Deny("*.up.example.org");
  Allow("a.up.example.org");
  Allow("*.example.org", layer::kFlags);
  EXPECT_TRUE(Reaches("www.example.org"));
  EXPECT_FALSE(Reaches("a.up.example.org"));
  Allow("a.up.example.org", layer::kFlags);
  EXPECT_TRUE(Reaches("a.up.example.org"));
  EXPECT_FALSE(Reaches("b.up.example.org"));
  Deny("a.up.example.org", layer::kBase).set_locked(true);
  EXPECT_FALSE(Reaches("a.up.example.org"));
}

TEST_F(HostRules, ACeilingBindsEveryLayerAndLiveGrants) {
  v1::HostCeiling& ceiling = *policy.add_ceilings();
  *ceiling.add_allow() = Must(ParseHostRule("*.example.org"));
  ceiling.mutable_origin()->set_team("acme v7");
  EXPECT_FALSE(Reaches("a.example.org")) << "a ceiling allows nothing by itself";
  EXPECT_TRUE(CheckHostGrant(policy, Must(ParseHostRule("a.example.org")), "/"));
  const v1::HostRule outside = Allow("api.example.com", layer::kLiveGrants);
  EXPECT_FALSE(Reaches("api.example.com"));
  EXPECT_THAT(ErrorOf(CheckHostGrant(policy, outside, "/")), HasSubstr("team acme v7 locks"));
}

TEST_F(HostRules, AnAllowedNameMustResolveToAPublicAddress) {
  v1::HostRule& rule = Allow("api.example.com");
  const std::vector privates{"10.1.2.3", "172.31.0.1", "192.168.1.1", "100.64.0.1", "fd12::1"};
  const std::vector others{"127.0.0.2",         "::1",           "0.0.0.0",         "::",
                           "169.254.169.254",   "169.254.1.1",   "fe80::1",         "fd00:ec2::254",
                           "168.63.129.16",     "224.0.0.1",     "100.100.100.200", "ff02::1",
                           "::ffff:7f00:1",     "2002:7f00:1::", "255.255.255.255", "::7f00:1",
                           "64:ff9b::a9fe:a9fe"};
  for (const char* address : {"203.0.113.9", "172.32.0.1", "2001:db8::1", "64:ff9b::cb00:7109"}) {
    EXPECT_TRUE(At(address).allowed) << address;
  }
  for (const bool may_be_private : {false, true}) {
    rule.set_may_be_private(may_be_private);
    for (const char* address : privates) EXPECT_EQ(At(address).allowed, may_be_private) << address;
    for (const char* address : others) EXPECT_FALSE(At(address).allowed) << address;
  }
}

TEST_F(HostRules, APinOrAGrantAdmitsThatAddressAlone) {
  Allow("api.example.com");
  EXPECT_EQ(Explain(At("10.0.0.5")).rule(), "resolves to the private address 10.0.0.5");

  EXPECT_EQ(Explain(At("10.0.0.5")).fix(),
            "safehouse allow connect api.example.com:443 --private --session abc");
  EXPECT_THAT(Explain(At("169.254.169.254")).fix(), HasSubstr("none recommended"));
  Allow("10.0.0.5:443");
  (*policy.mutable_pinned_addresses())["api.example.com"] = "10.0.0.6";
  EXPECT_TRUE(At("10.0.0.5").allowed);
  EXPECT_TRUE(At("10.0.0.6").allowed);
  EXPECT_FALSE(At("10.0.0.7").allowed);
  Deny("203.0.113.9");
  EXPECT_EQ(Explain(At("203.0.113.9")).rule(), "deny 203.0.113.9 (~/policy.toml:7)");
}

TEST(HostRuleProperties, AddingADenyNeverAllowsMore) {
  const auto hosts = rc::gen::element("a.x.org"s, "b.a.x.org"s, "*.x.org"s, "*.a.x.org"s, "*"s);
  const auto any_rule = [&] {
    v1::HostRule rule = Must(ParseHostRule(*hosts + *rc::gen::element(""s, ":443"s, ":22"s)));
    rule.set_deny(*rc::gen::arbitrary<bool>());
    rule.set_layer(*rc::gen::inRange(0U, 3U));
    return rule;
  };
  EXPECT_TRUE(rc::check([&] {
    v1::NetworkPolicy policy;
    policy.set_mode(v1::NETWORK_MODE_ALLOWLIST);
    for (int i = 0; i < 5; ++i) *policy.add_hosts() = any_rule();
    const Endpoint endpoint{*rc::gen::element("a.x.org"s, "b.a.x.org"s), 443};
    const bool before = DecideHost(policy, endpoint).allowed;
    (*policy.add_hosts() = any_rule()).set_deny(true);
    RC_ASSERT(before || !DecideHost(policy, endpoint).allowed);
  }));
}

}  // namespace
}  // namespace safehouse::test
