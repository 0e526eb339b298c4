#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "sandbox/resolve/directory_account.h"
#include "sandbox/resolve/settings_values.h"
#include "sandbox/resolve/setup_secrets.h"
#include "sandbox/resolve/setup_survey.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

namespace safehouse::test {
namespace {

std::string ValuesOf(v1::FileFormat format, std::string_view text) {
  const auto shown = [](const SettingValue& setting) { return setting.key + "=" + setting.value; };
  return Join(Mapped(ReadSettingValues(format, text), shown), " | ");
}

TEST(SettingValues, EachFormatGivesDottedKeys) {
  EXPECT_EQ(ValuesOf(v1::FORMAT_INI,
                     "\xEF\xBB\xBF"
                     "cafile=/a b\r\n;x=/no\r\n\r\ncache-folder \"/c\"\n[global]\ncert: /d # e\n"),
            "cafile=/a b | cache-folder=/c | global.cert=/d");
  EXPECT_EQ(ValuesOf(v1::FORMAT_GIT, "[includeIf \"gitdir:~/w/\"]\n\tPath = \"~/a b\"\n"),
            "includeif.gitdir:~/w/.path=~/a b");
  EXPECT_EQ(ValuesOf(v1::FORMAT_TOML, "a = ['/x',\n \"/y\", # '/no'\n]\n[[http]]\nca.file = '/z'"),
            "a=/x | a=/y | http.ca.file=/z");
  EXPECT_EQ(
      ValuesOf(v1::FORMAT_YAML, "dirs:\n- /a\n- '/b'\nssl:\n  # no\n  ca: /c\nlast: [\"/d\"]"),
      "dirs=/a | dirs=/b | ssl.ca=/c | last=/d");
  EXPECT_EQ(ValuesOf(v1::FORMAT_JSON, R"({"a": [{"b" : "x \"y\""}, "/c"], /* "no" */ "d": "\/e"})"),
            "a.b=x \"y\" | a=/c | d=/e");
  EXPECT_EQ(ValuesOf(v1::FORMAT_XML, "<?xml?><s x='1'><!-- <r>/no</r> --><e/><r> /a </r></s>"),
            "s.r=/a");
}

TEST(SettingValues, KeysMatchAsTheirToolsReadThem) {
  EXPECT_TRUE(MatchesSettingKey(v1::FORMAT_INI, "cache-dir", "global.Cache_Dir"));
  EXPECT_TRUE(
      MatchesSettingKey(v1::FORMAT_GIT, "http.*sslCAInfo", "http.https://a.test/.sslcainfo"));
  EXPECT_FALSE(MatchesSettingKey(v1::FORMAT_INI, "cert", "global.client-cert"));
  EXPECT_FALSE(MatchesSettingKey(v1::FORMAT_JSON, "command", "other.command"));
}

TEST(SetupSecrets, AVariableIsJudgedByItsNameAndItsValue) {
  const auto holds = [](std::string_view entry) {
    return VariableHoldsCredential(entry.substr(0, entry.find('=')),
                                   entry.substr(entry.find('=') + 1));
  };
  for (const char* secret :
       {"GOPROXY=https://ann:pw@go.test", "UV_PUBLISH_TOKEN=abc", "PIP_KEY=abc",
        "PIP_INDEX_URL=https://pypi.test/a1b2c3d4e5f6a7b8c9d0e1f2a3b4/simple",
        "ANTHROPIC_CUSTOM_HEADERS=Authorization: Bearer xyz", R"(CONFIG={"a":{"apiKey":"xyz"}})"}) {
    EXPECT_TRUE(holds(secret)) << secret;
  }
  for (const char* setting :
       {"GOPROXY=https://go.test,direct", "MAX_THINKING_TOKENS=8000", "SKIP_BEDROCK_AUTH=1",
        "TMUX=/tmp/tmux-1000/default,4242,0", "WT_SESSION=5720ee6d-6474-47b0-88db-fa7e10e60d37",
        "ANTHROPIC_MODEL=us.anthropic.claude-sonnet-4-20250514-v1:0"}) {
    EXPECT_FALSE(holds(setting)) << setting;
  }
}

TEST(SetupSurvey, FindsSecretsButNotScriptsThatSpeakOfThem) {
  const ScratchDirectory scratch;
  const std::string hooks = scratch / "hooks";
  PutFile(hooks + "/scan", "#!/bin/sh\ntoken=$(cat f)\ngrep 'PRIVATE KEY' \"$@\"\n", 0755);
  SetupMemory memory(scratch.path());
  EXPECT_THAT(SurveySetup(hooks, memory).secrets, IsEmpty());
  EXPECT_TRUE(SurveySetup(hooks, memory).has_program);
  PutFile(hooks + "/lib/notify", "#!/bin/sh\nTOKEN=a1b2c3d4e5f6a7b8\n", 0755);
  SetupMemory later(scratch.path());
  EXPECT_THAT(SurveySetup(hooks, later).secrets, ElementsAre(hooks + "/lib/notify"));
}

TEST(SetupSurvey, FindsSecretsByNameAndInCode) {
  const ScratchDirectory scratch;
  const std::string lib = scratch / "lib";
  for (const char* name : {".env.production", ".env.example", ".pgpass"})
    PutFile(JoinPath(lib, name), "a");
  PutFile(lib + "/settings.py", "DB_PASSWORD = \"Xk29-vLq8-Zr41\"\n");
  PutFile(lib + "/lexer.py", "token = \"identifier\"\nsort_key = 'line1_width'\n");
  PutFile(lib + "/auth.h", "struct a { int cookie:1; };\n/* password: the user's */\n");
  SetupMemory memory(scratch.path());
  EXPECT_THAT(SurveySetup(lib, memory).secrets,
              testing::UnorderedElementsAre(lib + "/.env.production", lib + "/.pgpass",
                                            lib + "/settings.py"));
}

TEST(SetupSurvey, StopsAfterAFewMebibytesOfText) {
  const ScratchDirectory scratch;
  for (int i = 0; i < 140; ++i) {
    PutFile(scratch / Cat("text/", i), std::string(65536, 'a'));
    PutFile(scratch / Cat("programs/", i), std::string(65536, '\0'));
  }
  SetupMemory memory(scratch.path());
  EXPECT_FALSE(SurveySetup(scratch / "text", memory).is_complete);
  EXPECT_TRUE(SurveySetup(scratch / "programs", memory).is_complete);
}

TEST(SetupSecrets, GitSettingsAreJudgedByTheirView) {
  const std::string plain = R"(# For work, where user.name = the legal one
[user]
  name = Ann Lee ; as on the badge
  # email = ann@old.example
  signingkey = ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGr7k2Xq9bT4mW8vL1pZ
[commit]
  gpgsign = true
[core]
  sshCommand = "ssh -i ~/.ssh/id_work -o IdentitiesOnly=yes"
[credential "https://g.example"]
  helper = !gh auth git-credential
[url "git@g.example:"]
  insteadOf = https://g.example/
[alias]
  lg = log --graph --pretty=format:'%h %s'
  up = "!f() { git fetch; git rebase \"$1\"; }; f"
[sendemail]
)";
  EXPECT_FALSE(GitSettingsHoldSecret(plain));
  for (const char* secret :
       {"smtpPass = Xk29", "# smtpPass = Xk29", "; was ghp_A1b2C3d4E5f6G7h8"}) {
    EXPECT_TRUE(GitSettingsHoldSecret(Cat(plain, std::string(70'000, '\n'), secret))) << secret;
  }
}

TEST(SetupMemory, AFileThatWasCutShortCountsAsEmpty) {
  const ScratchDirectory state;
  SetupMemory memory(state.path());
  memory.Remember("subject", {"one", "two"});
  memory.Save();
  EXPECT_THAT(SetupMemory(state.path()).Recall("subject"), ElementsAre("one", "two"));
  const std::string bytes = Must(ReadFile(state / "projects-v1/setup"));
  PutFile(state / "projects-v1/setup", bytes.substr(0, bytes.find("two")));
  EXPECT_THAT(SetupMemory(state.path()).Recall("subject"), IsEmpty());
}

TEST(DirectoryAccount, ShowsNoHashAndNoOtherMember) {
  const DirectoryAccount account =
      DescribeAccount("ann:$6$hash:7001:7001:Ann:/home/ann:/bin/sh\n", "staff:*:7002:bob,ann\n");
  EXPECT_EQ(account.passwd, "ann:x:7001:7001:Ann:/home/ann:/bin/sh\n");
  EXPECT_EQ(account.group, "staff:x:7002:ann\n");
}

}  // namespace
}  // namespace safehouse::test
