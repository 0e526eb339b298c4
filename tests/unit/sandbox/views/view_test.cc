#include "sandbox/views/view.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "lib/base/files.h"
#include "lib/policy/rules.h"
#include "sandbox/darwin/seatbelt/compiler.h"
#include "sandbox/views/view_copies.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace safehouse::test {
namespace {

std::string ViewOf(v1::FileFormat format, std::string_view text, const ViewOptions& options = {}) {
  return MakeView(format, text, options).value_or("<refused>");
}

TEST(DotenvView, KeepsNamesAndOnlyPlainlyHarmlessValues) {
  for (const char* kept :
       {"DEBUG=true", "PORT=3000", "export NODE_ENV=development", "EMPTY=", "AUTH_ENABLED='false'",
        "API_URL=\"http://localhost:8080/api/v1\"", "REDIS_URL=redis://127.0.0.1:6379/0",
        "NEXTAUTH_URL=http://localhost:3000", "POOL_SIZE=10"}) {
    EXPECT_EQ(ViewOf(v1::FORMAT_DOTENV, Cat(kept, " # a note")), Cat(kept, "\n"));
  }
  for (const std::string_view replaced :
       {"KEY=sk_live_1", "NAME=Acme", "DB_PASSWORD=development", "DB_PASS=true", "PIN=1234",
        "CODE=1234", "PORT=99999", "DEBUG=true#more", "A='it is\nB=true\n'", "A=b\\\nB=true",
        "DB=postgres://user:pw@localhost/app", "HOOK=http://localhost/a1b2c3d4e5",
        "HOOK=http://localhost/?key=x", "DB=http://localhost.example/", "A=\"x\\\"\nB=1\""}) {
    EXPECT_EQ(ViewOf(v1::FORMAT_DOTENV, replaced),
              Cat(replaced.substr(0, replaced.find('=')), "=redacted-by-safehouse\n"));
  }
  EXPECT_EQ(ViewOf(v1::FORMAT_DOTENV, "DB_URL=mysql://u:p@db/x"),
            "DB_URL=https://redacted.invalid\n");
}

TEST(DotenvView, LeavesOutCommentsAndWhatItCannotParse) {
  EXPECT_EQ(
      ViewOf(v1::FORMAT_DOTENV,
             "\xEF\xBB\xBF# OLD=x, don't use\r\n\r\nA=1\r\nstray words\r\n"
             "-----BEGIN KEY-----\r\nMIIEvQIBADAN/Bgkq\r\nhkig=\r\nAQ==\r\nB=0\r\nC=\"open\r\nD=1"),
      "A=1\nB=0\n");
}

TEST(DotenvView, ShowsWhatIsCommittedRevealedOrBrokered) {
  const ViewOptions options{{{"stand-in", {"API_KEY"}, {}}}, {"SHOW_*"}, {"A=one\r\nB=x\r\nB=two"}};
  EXPECT_EQ(ViewOf(v1::FORMAT_DOTENV, "A='one'\nB=two\nSHOW_ME=three\nAPI_KEY=four", options),
            "A='one'\nB=redacted-by-safehouse\nSHOW_ME=three\nAPI_KEY=stand-in\n");
}

struct SettingsCase {
  v1::FileFormat format;
  const char* file;
  const char* view;
};

TEST(SettingsView, KeepsEverythingButCredentialsAndComments) {
  const std::vector<SettingsCase> cases{
      {v1::FORMAT_INI,
       "; mine\nregistry=https://npm.corp.example/\n@auth0:registry=https://a.example/@x/\n"
       "//npm.corp.example/:_authToken=abc\n_auth=YTpi\nalways-auth=true\nignore-scripts=true # "
       "yes\n"
       "//b.example/:_authToken=${NPM_TOKEN}\ncafile=/etc/ca.pem\nproxy=me:p#w@proxy:8080\n",
       "registry=https://npm.corp.example/\n@auth0:registry=https://a.example/@x/\n"
       "//npm.corp.example/:_authToken=\n_auth=\nalways-auth=true\nignore-scripts=true\n"
       "//b.example/:_authToken=${NPM_TOKEN}\ncafile=/etc/ca.pem\nproxy=proxy:8080\n"},
      {v1::FORMAT_INI,
       "[global]\nindex-url = https://u:p/w@pypi.example/simple?key=k\nextra-index-url =\n"
       "    https://t@b.example/9fK2mQ7xL4pR8sT1vW3z/simple\npassword: a\n  b = c\n",
       "[global]\nindex-url = https://pypi.example/simple\nextra-index-url =\n"
       "    https://b.example/redacted/simple\npassword: \n"},
      {v1::FORMAT_INI, "registry \"https://y.example\"\n\"//y.example/:_authToken\" \"abc\"\n",
       "registry \"https://y.example\"\n\"//y.example/:_authToken\" \"\"\n"},
      {v1::FORMAT_GIT,
       "[user]\n\temail = a@b.example\n\tsigningkey = ~/.ssh/k.pub\n[url "
       "\"https://x:y@g.example/\"]\n"
       "\tinsteadOf = git@g.example:\n[http]\n\textraHeader = X-Id: abc\n\tsslVerify\n",
       "[user]\n\temail = a@b.example\n\tsigningkey = ~/.ssh/k.pub\n[url \"https://g.example/\"]\n"
       "\tinsteadOf = git@g.example:\n[http]\n\textraHeader = \n\tsslVerify\n"},
      {v1::FORMAT_YAML,
       "g.example:\n    users:\n        me:\n            oauth_token: abc # old: def\n"
       "    git_protocol: ssh\n    password: |\n        ghi\n    list:\n    - one\n",
       "g.example:\n    users:\n        me:\n            oauth_token: \"\"\n"
       "    git_protocol: ssh\n    password: \"\"\n    list:\n    - one\n"},
      {v1::FORMAT_TOML,
       "[install] # x\nregistry = { url = 'https://r.example', token = \"abc\" }\n[pypi-token]\n"
       "corp = 'abc'\n[build]\njobs = 4\n",
       "[install] \nregistry = { url = 'https://r.example', token = \"\" }\n[pypi-token]\n"
       "corp = ''\n[build]\njobs = 4\n"},
      {v1::FORMAT_JSON,
       R"j({"env": {"MY_API_KEY": "abc", "MAX_TOKENS": 9}, "deny": ["Bash(rm:*)", "Bash(git push:*)"], "github-oauth": {"g.example": "abc"}})j",
       R"j({"env": {"MY_API_KEY": "", "MAX_TOKENS": 9}, "deny": ["Bash(rm:*)", "Bash(git push:*)"], "github-oauth": {"g.example": ""}})j"
       "\n"},
      {v1::FORMAT_XML,
       "<?xml version='1.0'?>\n<s><!-- abc --><server><id>corp</id><password>a<!-- -->b</password>"
       "</server><add key=\"ClearTextPassword\" value=\"abc\"/><add key=\"n\" "
       "value=\"https://n.example\"/></s>",
       "<s><server><id>corp</id><password></password>"
       "</server><add key=\"ClearTextPassword\" value=\"redacted\"/><add key=\"n\" "
       "value=\"https://n.example\"/></s>\n"},
  };
  for (const SettingsCase& one : cases) EXPECT_EQ(ViewOf(one.format, one.file), one.view);
}

TEST(SettingsView, TakesOutCredentialsInUnusualPlaces) {
  const std::vector<SettingsCase> cases{
      {v1::FORMAT_YAML,
       "BUNDLE_HTTPS://G__PRO/: \"9f:5b\"\nBUNDLE_MIRROR__HTTPS://G/: \"https://m\"",
       "BUNDLE_HTTPS://G__PRO/: \"\"\nBUNDLE_MIRROR__HTTPS://G/: \"https://m\"\n"},
      {v1::FORMAT_INI,
       "dbPassword:Xk29=Zr\nsigningkey=Zk3\nrepoCreds=bob:Xk\nawsSk=a\n@a:registry=b",
       "dbPassword:\nsigningkey=\nrepoCreds=\nawsSk=\n@a:registry=b\n"},
      {v1::FORMAT_INI, "a=wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY\nb=build/generated/sources/main",
       "a=redacted\nb=build/generated/sources/main\n"},
      {v1::FORMAT_INI,
       "a=http://bob:12345/@proxy:80\nb=http://bob:Xk://v@proxy:80\nc=http://r:4873/@x/",
       "a=http://proxy:80\nb=http://proxy:80\nc=http://r:4873/@x/\n"},
      {v1::FORMAT_JSON, R"({"http-basic": {"r": {"username": "k3J"}}, "username": "ann"})",
       R"({"http-basic": {"r": {"username": ""}}, "username": "ann"})"
       "\n"},
  };
  for (const SettingsCase& one : cases) EXPECT_EQ(ViewOf(one.format, one.file), one.view);
}

TEST(SettingsView, IsRefusedForAVeryLongKey) {
  for (const size_t length : {400U, 600U}) {
    const std::string key(length, 'a');
    for (const auto& [format, text] : std::vector<std::pair<v1::FileFormat, std::string>>{
             {v1::FORMAT_INI, Cat("[", key, "]\na=b")},
             {v1::FORMAT_INI, Cat(key, "=b")},
             {v1::FORMAT_TOML, Cat(key, "=1")},
             {v1::FORMAT_YAML, Cat(key, ": b")},
             {v1::FORMAT_XML, Cat("<", key, "/>")}}) {
      EXPECT_EQ(MakeView(format, text, {}).has_value(), length == 400) << format;
    }
  }
}

TEST(SettingsView, HoldsThePlaceholderOfABrokeredSecret) {
  const ViewOptions options{{{"stand-in", {}, {"r.example"}}}};
  EXPECT_EQ(
      ViewOf(v1::FORMAT_INI,
             "//r.example/:_authToken=a\n//s.example/:_authToken=b\ni=https://me:c@r.example/",
             options),
      "//r.example/:_authToken=stand-in\n//s.example/:_authToken=\ni=https://me:stand-in@r.example/"
      "\n");
  EXPECT_EQ(ViewOf(v1::FORMAT_YAML, "r.example:\n  oauth_token: a", options),
            "r.example:\n  oauth_token: stand-in\n");
}

TEST(SettingsView, IsRefusedForAFileThatIsMalformedOversizedOrNoText) {
  const std::string deep(100'000, '[');
  const std::string large(kMaxViewedBytes + 1, '\n');
  const std::vector<std::pair<v1::FileFormat, std::string_view>> files{
      {v1::FORMAT_JSON, "{\"a\": abc}"}, {v1::FORMAT_JSON, deep},
      {v1::FORMAT_TOML, "a = 'open"},    {v1::FORMAT_YAML, "a: &x abc\ntoken: *x"},
      {v1::FORMAT_YAML, "stray words"},  {v1::FORMAT_XML, "<!DOCTYPE a><a/>"},
      {v1::FORMAT_XML, "<a><b></a>"},    {v1::FORMAT_INI, "[open"},
      {v1::FORMAT_DOTENV, large},        {v1::FORMAT_DOTENV, std::string_view("A\0=\0", 4)}};
  for (const auto& [format, text] : files) {
    EXPECT_EQ(ViewOf(format, text), "<refused>") << text.substr(0, 40);
  }
}

// In these lines, % stands for what must stay out: a secret, a comment or stray text. The other
// text has neither Q nor Z, and that has one or the other between any two marks.
struct Template {
  v1::FileFormat format;
  std::string_view opening;
  Strings lines;
  std::string_view closing;
  std::string_view marks;
};

TEST(AnyView, HasNoByteOfASecretOfACommentOrOfAStrayLine) {
  const std::vector<Template> templates{
      {v1::FORMAT_DOTENV,
       "",
       {"A=%", "export B = % # %", "C=\"%\n%=%\n%\"", "D='%\n%=1'", "# %", "#E=%", "% %",
        "F=%\\\n%=1", "G=1 # %", "H=https://%:%@localhost/", ""},
       "",
       " #=:@/$;,<-_"},
      {v1::FORMAT_INI,
       "",
       {"//h.example/:_authToken=%", "password = % ; %", "; %", "# %", "[s] # %",
        "url=https://%:%@h.example/", "a = b # %", "secret=%\\\n%=1", "token=\"%\n%=1\"",
        "password: %\n  %=%"},
       "",
       "#=:@/$;,<-_"},
      {v1::FORMAT_GIT,
       "[a]\n",
       {"\ttoken = %", "\t; %", "[url \"https://%:%@h.example\"]", "\ta = b ; %",
        "\textraHeader = \"% %\""},
       "",
       "=:@/$,<-_"},
      {v1::FORMAT_YAML,
       "",
       {"token: %", "a:\n  password: \"%\" # %", "# %", "secret: |\n  %\n  %: %", "b: c # %",
        "u: https://%:%@h.example", "tokens:\n- %", "% %"},
       "",
       "=@/$;,<-_"},
      {v1::FORMAT_TOML,
       "",
       {"token = \"%\"", "[a] # %", "b = { password = '%' }", "# %", "c = \"\"\"\n% = %\"\"\"",
        "secrets = [\n'%', # %\n]", "% %"},
       "",
       " #=:@/$;,<-_"},
      {v1::FORMAT_JSON,
       "{",
       {"\"token\": \"%\",", "\"a\": {\"apiKey\": \"%\"},", "// %", "/* % */",
        "\"u\": \"https://%:%@h.example\",", "% %"},
       "}",
       "#=:@/$;,<-_"},
      {v1::FORMAT_XML,
       "<a>",
       {"<password>%</password>", "<!-- % -->", "<add key=\"token\" value=\"%\"/>",
        "<b secret='%'/>", "<passphrase><![CDATA[%]]></passphrase>",
        "<u>https://%:%@h.example</u>"},
       "</a>",
       "#=:@/$;,_"},
  };
  std::map<v1::FileFormat, int> shown;
  EXPECT_TRUE(rc::check([&] {
    for (const Template& one : templates) {
      std::string file(one.opening);
      const std::string_view line_end = *rc::gen::element("\n", "\r\n");
      const std::string marks(one.marks);
      for (const std::string& line :
           *rc::gen::resize(5, rc::gen::container<Strings>(rc::gen::elementOf(one.lines)))) {
        for (const char letter : line + "\n") {
          if (letter != '%') {
            file += letter == '\n' ? line_end : std::string_view(&letter, 1);
            continue;
          }
          // A stray line has no mark, which could make an assignment of it.
          const int count = line == "% %" ? 0 : *rc::gen::inRange(0, 4);
          for (int i = 0; i < count; ++i) file += Cat("Q", *rc::gen::elementOf(marks));
          file += "Z";
        }
      }
      const auto view = MakeView(one.format, Cat(file, one.closing), {});
      if (!view) continue;
      ++shown[one.format];
      RC_LOG() << file << "\nhas the view\n" << *view;
      RC_ASSERT(view->find_first_of("QZ") == std::string::npos);
    }
  }));
  for (const Template& one : templates) EXPECT_GT(shown[one.format], 10) << one.format;
}

v1::FileRule& AddViewedFile(v1::Policy& policy, const std::string& path, v1::FileFormat format) {
  v1::FileRule& rule = *policy.add_files() =
      MakeRule(v1::FileRule::DENY, kDenyAll, path, 2000, MakeOrigin("builtin:test"));
  rule.set_view(format);
  return rule;
}

TEST(ViewsOnMacOs, AToolIsPointedAtACopy) {
  const ScratchDirectory scratch;
  const std::string root = Must(RealPath(scratch.path()));
  Must(MakeDirectories(root + "/gh"));
  Must(WriteFileAtomically(root + "/npmrc", "a=b\n_authToken=abc\n"));
  Must(WriteFileAtomically(root + "/gh/hosts.yml", "oauth_token: abc\n"));
  Must(WriteFileAtomically(root + "/gh/config.yml", "editor: vi\n"));
  v1::Policy policy;
  AddViewedFile(policy, root + "/npmrc", v1::FORMAT_INI).set_view_variable("RC");
  AddViewedFile(policy, root + "/gh/hosts.yml", v1::FORMAT_YAML).set_view_variable("GH_DIR");
  AddViewedFile(policy, root + "/missing", v1::FORMAT_INI).set_view_variable("MISSING");
  v1::WardenSetup setup;
  setup.set_info_directory(root + "/info");
  Environment environment;
  Must(PointToolsAtViews(Evaluator(policy), setup, environment));
  EXPECT_EQ(Must(ReadFile(environment["RC"])), "a=b\n_authToken=\n");
  EXPECT_EQ(Must(ReadFile(environment["GH_DIR"] + "/hosts.yml")), "oauth_token: \"\"\n");
  EXPECT_EQ(ReadLink(environment["GH_DIR"] + "/config.yml"), root + "/gh/config.yml");
  EXPECT_FALSE(environment.contains("MISSING"));
}

TEST(ViewsOnMacOs, OnlyADotenvFileLooksAbsent) {
  v1::Policy policy;
  policy.set_platform(v1::PLATFORM_DARWIN);
  policy.set_home("/Users/a");
  AddViewedFile(policy, "/p/.env", v1::FORMAT_DOTENV);
  AddViewedFile(policy, "/p/.npmrc", v1::FORMAT_INI);
  const std::string profile = Must(CompileSeatbelt(policy, {}));
  const std::string absent = profile.substr(profile.find("(with errno 2)"));
  EXPECT_THAT(absent.substr(0, absent.find("\n\n")),
              ::testing::AllOf(::testing::HasSubstr("/p/.env"),
                               ::testing::Not(::testing::HasSubstr("npmrc"))));
  EXPECT_THAT(Must(CompileSeatbelt(policy, {.chooses_errno = false})),
              ::testing::Not(::testing::HasSubstr("errno")));
}

}  // namespace
}  // namespace safehouse::test
