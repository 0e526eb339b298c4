#include <rapidcheck.h>

#include "lib/base/process.h"
#include "lib/base/quoting.h"
#include "lib/policy/secret_content.h"
#include "tests/support/expect.h"

namespace safehouse::test {
namespace {

TEST(Quoting, BashReadsBackWhatWasQuoted) {
  EXPECT_TRUE(rc::check([](const Strings& words) {
    Strings line{"printf", "%s|", "first"};
    line.insert(line.end(), words.begin(), words.end());
    const std::string script = ShellJoin(line);
    RC_ASSERT(Printable(script) == script);
    RC_ASSERT(Must(CaptureProcess({.arguments = {"bash", "-c", script}})).out ==
              Join(Strings(line.begin() + 2, line.end()), "|") + "|");
  }));
}

TEST(Quoting, PrintableKeepsTextAndDisarmsTheRest) {
  EXPECT_EQ(Printable("é 日本"), "é 日本");
  EXPECT_EQ(Printable("\x1b[2J\n\xff\xc2\x9b"), "\\x1b[2J\\x0a\\xff\\xc2\\x9b");
}

TEST(Lines, EndInAnyOfThreeWays) {
  EXPECT_THAT(SplitLines("\xEF\xBB\xBF# a\rb\r\n\nc\n\rd"),
              ElementsAre("# a", "b", "", "c", "", "d"));
  EXPECT_THAT(SplitLines("a\r\n"), ElementsAre("a"));
  EXPECT_THAT(SplitLines(""), IsEmpty());
}

TEST(SecretContent, TokensAndKeysAreSecretsButReferencesAreNot) {
  for (const char* secret :
       {"-----BEGIN OPENSSH PRIVATE KEY-----", "//r.example/:_authToken=abc\r\n",
        "npmAuthToken: \"abc\"", "index-url = https://me:pw@r.example/simple",
        "  <password>pw</password>", "<server><id>a</id><password>pw</password></server>",
        "<password><![CDATA[pw]]></password>", "<password>\r\n\r\n  pw\r\n</password>",
        "{\"client_secret\": \"x\"}", "BUNDLE_GEMS__EXAMPLE: \"me:pw\"",
        "# npm ends a line here\r_authToken=abc"}) {
    EXPECT_TRUE(HoldsSecret(secret)) << secret;
  }
  for (const char* plain :
       {"-----BEGIN CERTIFICATE-----", "_authToken=${NPM_TOKEN}", "always-auth=true",
        "# password=old", "registry=https://r.example/", "<password>${env.PW}</password>",
        "<password></password> none", "<credentials>\n  <id>a</id>", "</password>\ntext"}) {
    EXPECT_FALSE(HoldsSecret(plain)) << plain;
  }
}

TEST(SecretContent, RedactionTakesTheWholeValue) {
  EXPECT_THAT(Join(RedactArguments({"-H", "Authorization: token XX", "-u", "me:XX", "--key", "XX",
                                    "--password=a,XX", "PASSWORD=a XX", "x PASSWORD='a XX'"}),
                   " "),
              Not(HasSubstr("XX")));
}

TEST(SecretContent, RedactionKeepsTheRestOfACommand) {
  EXPECT_THAT(
      RedactArguments({"export API_KEY=x; npm config set //r/:_authToken x; ls"}),
      ElementsAre("export API_KEY=<redacted>; npm config set //r/:_authToken <redacted>; ls"));
  EXPECT_THAT(RedactArguments({"tool", "--token", "x", "--password=x", "-v", "git@example.com:r",
                               "curl -H 'Authorization: Bearer x' ssh://git@example.com",
                               "sk-0123456789abcdef"}),
              ElementsAre("tool", "--token", "<redacted>", "--password=<redacted>", "-v",
                          "git@example.com:r",
                          "curl -H 'Authorization: Bearer <redacted>' ssh://git@example.com",
                          "<redacted>"));
}

}  // namespace
}  // namespace safehouse::test
