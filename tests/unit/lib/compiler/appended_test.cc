#include "lib/compiler/appended/appended.h"

#include "lib/policy/evaluator.h"
#include "lib/policy/rules.h"
#include "tests/support/expect.h"

namespace safehouse::test {
namespace {

class AppendedTest : public ::testing::Test {
 protected:
  AppendedTest() {
    request.set_platform(v1::PLATFORM_LINUX);
    request.set_home("/h");
    request.set_workdir("/h/p[1]*");
  }

  Result<AppendedProfiles> Read(const Strings& texts) {
    request.clear_appended_profiles();
    for (const std::string& text : texts) {
      v1::SourceFile& file = *request.add_appended_profiles();
      file.set_path(Cat("/", request.appended_profiles_size(), ".sb"));
      file.set_content(text);
    }
    return ReadAppendedProfiles(request);
  }
  Strings Rules(const Strings& texts) {
    Strings described;
    for (const v1::FileRule& rule : Must(Read(texts)).files) {
      described.push_back(DescribeRule(rule, "/h"));
    }
    return described;
  }

  v1::CompileRequest request;
};

TEST_F(AppendedTest, HelpersAndDefinitionsLastAcrossFiles) {
  EXPECT_THAT(
      Rules({"(version 1)\n(define (cache name) (home-subpath (string-append \"/.cache/\" name)))\n"
             "#| note\n|# (allow file-read* file-write* (cache \"a\"))",
             R"((let ((p (workdir-path "/x"))) (deny file-write* (literal p)))
                (deny file-read* (home-prefix "/.tok") (regex #"\.pem$"))
                (allow network-outbound (remote unix-socket (path-literal "/s")))
                (deny file-read* (regex (string-append "^" (regex-quote HOME_DIR) "/[^/]+/id$"))))"}),
      ElementsAre("write ~/.cache/a (/1.sb:4)", "readonly ~/p[1]*/x (/2.sb:1)",
                  "deny ~/.tok* (/2.sb:2)", "deny /**/*.pem (/2.sb:2)", "socket /s (/2.sb:3)",
                  "deny ~/*/id (/2.sb:4)"));
}

TEST_F(AppendedTest, LaterRuleThatNamesThePathWins) {
  v1::Policy policy;
  for (const v1::FileRule& rule : Must(Read({R"(
         (allow file-read* (subpath "/d")) (deny file-read* (subpath "/d/a"))
         (allow file-read* (subpath "/d/a/b")) (deny file-read* (literal "/d/a/b/c"))
         (allow file-read* (subpath "/")))"}))
                                      .files) {
    *policy.add_files() = rule;
  }
  const Evaluator evaluator(policy);
  EXPECT_FALSE(evaluator.CanRead("/d/a/x"));
  EXPECT_TRUE(evaluator.CanRead("/d/a/b/x"));
  EXPECT_FALSE(evaluator.CanRead("/d/a/b/c"));
}

TEST_F(AppendedTest, WindowsFilesReadLikeCleanOnes) {
  const AppendedProfiles read =
      Must(Read({"\xEF\xBB\xBF;; $$exec-env-default=A=b=$c$$\r\n\r\n(deny file-read* ; "
                 "why\r\n(subpath \"/x/\"))\r\n"}));
  EXPECT_EQ(read.environment_defaults.at("A"), "b=$c");
  ASSERT_EQ(read.files.size(), 1U);
  EXPECT_EQ(DescribeRule(read.files[0], "/h"), "deny /x (/1.sb:3)");
}

TEST_F(AppendedTest, DenyThatLinuxCannotHonourRefusesThereAndPassesThroughOnDarwin) {
  for (const char* rule :
       {R"((deny file-read* (regex "/[0-9]+$")))", R"((deny file-read* (regex "key\\>")))",
        R"((deny file-write-unlink (subpath "/a")))", R"((deny file-read-metadata (literal "/a")))",
        R"((deny process-exec* (literal "/bin/ls")))",
        R"((deny network-outbound (remote tcp "*:25")))", "(deny signal)",
        R"((deny file-write* (require-not (subpath "/a"))))"}) {
    request.set_platform(v1::PLATFORM_LINUX);
    EXPECT_THAT(ErrorOf(Read({Cat("\n", rule)})),
                HasSubstr(Cat("/1.sb:2: Linux cannot enforce ", rule)));
    request.set_platform(v1::PLATFORM_DARWIN);
    EXPECT_THAT(Must(Read({rule})).passthrough, ElementsAre(rule));
  }
}

TEST_F(AppendedTest, LinuxSkipsWhatOnlyMacsHaveAndWarnsOfLostAllows) {
  const AppendedProfiles read = Must(Read({R"((deny mach-lookup (global-name "x")) (allow lsopen)
      (deny file* (subpath "/a")) (allow file-read* (regex "[0-9]")))"}));
  EXPECT_THAT(read.passthrough, IsEmpty());
  EXPECT_EQ(read.files.size(), 1U);
  ASSERT_EQ(read.warnings.size(), 1U);
  EXPECT_THAT(read.warnings[0].text(), HasSubstr("/1.sb:2: this allow has no effect"));
}

TEST_F(AppendedTest, DenyOfAllTrafficSwitchesTheNetworkOff) {
  for (const char* text : {"(deny network*)", "(deny network-outbound (remote ip))",
                           R"((deny network-inbound) (deny network-outbound (remote ip "*:*")))"}) {
    EXPECT_TRUE(Must(Read({text})).network_off) << text;
  }
  EXPECT_THAT(ErrorOf(Read({"(deny network-inbound)"})), HasSubstr("cannot enforce"));
  const Strings reopened{"(deny network*)",
                         R"((allow network-outbound (remote ip "localhost:1")))"};
  EXPECT_TRUE(Must(Read(reopened)).network_off);
  EXPECT_EQ(Must(Read(reopened)).warnings.size(), 1U);
  request.set_platform(v1::PLATFORM_DARWIN);
  EXPECT_FALSE(Must(Read(reopened)).network_off);
}

TEST_F(AppendedTest, MistakesNameTheirLineAndCause) {
  request.set_platform(v1::PLATFORM_DARWIN);
  request.clear_workdir();
  std::string doubling = "(define s \"xxxxxxxx\")";
  for (int i = 0; i < 60; ++i) doubling += "(define s (string-append s s))";
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"((deny file-read* (subpath "/a"))", "never closed"},
           {R"((deny file-read* (subpath "/a)))", "never ends"},
           {R"((allow file-read*) (subpath "/a"))", "not part of any rule"},
           {R"((deny file-raed* (subpath "/a")))", "unknown operation or name `file-raed*`"},
           {R"((deny file-read* (subpath "~/a")))", "not absolute"},
           {R"((deny file-read* (subpath MISSING)))", "`MISSING` is not defined"},
           {R"((deny file-read* (workdir-subpath "/a")))", "needs a working directory"},
           {R"((deny file-read* (subpath “/a”)))", "straight double quotes"},
           {R"((deny file-read* (home-subpath ".aws")))", "does not start with a slash"},
           {R"((import "system.sb"))", "`import` is not supported"},
           {R"((allow mach-lookup (eval "x")))", "`eval` is not supported"},
           {"(allow default)", "switch the sandbox off"},
           {"(allow process-exec (with no-sandbox))", "lift the confinement"},
           {";; $$exec-env-default=1=x$$", "malformed default"},
           {"(define (f) (f)) (f)", "nest too deeply"},
           {std::string(100000, '('), "nest more than"},
           {doubling, "expands too far"}}) {
    const std::string error = ErrorOf(Read({"\n\n" + text}));
    EXPECT_THAT(error, HasSubstr("/1.sb:3: "));
    EXPECT_THAT(error, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace safehouse::test
