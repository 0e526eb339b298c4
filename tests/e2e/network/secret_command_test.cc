// `safehouse secret`, without a session.
#include "tests/support/world.h"

namespace safehouse::test {
namespace {

using SecretCommand = WorldTest;

TEST_F(SecretCommand, SetListAndRemove) {
  EXPECT_THAT(world.Query({"secret", "list"}), IsEmpty());
  ASSERT_TRUE(Succeeded(world.Safehouse({"secret", "set", "GitHub", "--store=file"}, "value-1\n")));
  ASSERT_TRUE(
      Succeeded(world.Safehouse({"secret", "set", "ci", "--env", "CI_TOKEN", "--host",
                                 "CI.example.com.", "--method=get", "--command", "pass ci"})));
  const std::vector<Json> listed = world.Query({"secret", "list"});
  ASSERT_EQ(listed.size(), 2);
  EXPECT_EQ(listed[0], Json::parse(R"({"name": "ci", "env": ["CI_TOKEN"], "paths": [],
      "hosts": ["ci.example.com:443"], "headers": ["authorization"], "methods": ["GET"],
      "allow": [], "deny": [], "team": "",
      "base_url_env": "", "store": "command", "command": "pass ci"})"));
  EXPECT_EQ(listed[1]["env"], Json::array({"GH_TOKEN", "GITHUB_TOKEN"}));
  EXPECT_THAT(listed[1].dump() + world.Safehouse({"secret"}).out, Not(HasSubstr("value-1")));
  EXPECT_EQ(world.Setup(Cat("find '", world.state, "/secrets' -perm -040 -o -perm -004")), "");

  EXPECT_THAT(world.Safehouse({"secret", "remove", "githb"}).err, HasSubstr("did you mean github"));
  ASSERT_TRUE(Succeeded(world.Safehouse({"secret", "remove", "github"})));
  EXPECT_EQ(world.Host("grep -rl value-1 ~").out, "");
}

TEST_F(SecretCommand, BadInputChangesNothing) {
  ASSERT_TRUE(Succeeded(world.Safehouse({"secret", "set", "openai", "--store=file"}, "kept")));
  const std::string before = world.Read(world.state + "/secrets/openai");
  const auto refusal = [&](Strings words, const std::string& input = "v") {
    words.insert(words.begin(), {"secret", "set", "--store=file"});
    const ProcessOutput output = world.Safehouse(words, input);
    EXPECT_EQ(output.status, 125);
    return output.err;
  };
  EXPECT_THAT(refusal({"openai"}, " \r\n"), HasSubstr("empty"));
  EXPECT_THAT(refusal({"openai"}, "a\r\nX-Injected: b"), HasSubstr("several lines"));
  EXPECT_THAT(refusal({"openai"}, std::string(20000, 'a')), HasSubstr("16 KiB"));
  EXPECT_THAT(refusal({"../openai"}), HasSubstr("not a valid name"));
  EXPECT_THAT(refusal({"mine"}), HasSubstr("--env VAR and --host HOST"));
  EXPECT_THAT(refusal({"openai", "--host=*.example.com"}), HasSubstr("not a valid host"));
  EXPECT_THAT(refusal({"openai", "--header=Host"}), HasSubstr("--header"));
  EXPECT_THAT(refusal({"openai", "--path="}), HasSubstr("empty"));
  EXPECT_THAT(refusal({"openai", "--env=KEY=pasted"}), Not(HasSubstr("pasted")));
  EXPECT_EQ(world.Read(world.state + "/secrets/openai"), before);

  world.Write(world.state + "/secrets/later", "safehouse-secret 3\n");
  world.Write(world.state + "/secrets/edited", "safehouse-secret 1\r\n");
  const ProcessOutput listing = world.Safehouse({"secret", "list"});
  EXPECT_THAT(listing.err, HasSubstr("later was written by a newer Safehouse"));
  EXPECT_THAT(listing.err, HasSubstr("edited is damaged"));
  EXPECT_THAT(listing.out, HasSubstr("OPENAI_API_KEY"));
}

}  // namespace
}  // namespace safehouse::test
