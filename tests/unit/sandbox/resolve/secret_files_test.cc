#include "sandbox/resolve/secret_files.h"

#include "lib/policy/rules.h"
#include "lib/policy/secret_content.h"
#include "tests/support/expect.h"

namespace safehouse::test {
namespace {

struct NamedContent {
  const char* pattern;
  const char* name;
  std::string content;
};

bool JudgedSecret(const NamedContent& file) {
  v1::FileRule rule = MakeRule(v1::FileRule::DENY, kDenyAll, "/p", 0, MakeOrigin("builtin:test"));
  rule.mutable_origin()->set_lifted_by("project-secrets");
  rule.set_pattern(Cat("**/", file.pattern));
  rule.set_only_if_secret(true);
  return IsSecretContent(rule, file.name, file.content);
}

TEST(SecretFiles, AreToldByNameAndContent) {
  for (const NamedContent& file : std::vector<NamedContent>{
           {"*.env", "a.env", "\xEF\xBB\xBFMODE=a\r\nDB_PASS=x\r\n"},
           {"*.env", "a.env", "STRIPE=\"sk_live_0123456789abc\""},
           {"*.env", "a.env", "SECRET_KEY_BASE=abc"},
           {"*.env", "a.env", "TWILIO=0123456789abcdef0123456789abcdef"},
           {".envrc", ".envrc", "use flake\nexport MAPS_KEY='abcdefgh' # mine"},
           {"key*.properties", "key.properties", "storePassword=x"},
           {"*.key", "master.key", "0123456789abcdef0123456789abcdef\n"},
           {"*.key", "der.key", "\x30\x82\x04\xa4\x02\x01"},
           {"*.ppk", "a.ppk", "PuTTY-User-Key-File-3: ssh-rsa\nPrivate-Lines: 1\n"},
           {"*.tfstate", "a.tfstate", R"({"terraform_version": "1", "lineage": "{{ a }}"})"},
           {"secrets.yaml", "secrets.yaml", "db: x"},
           {"*.json", "a.json", R"({"type":"authorized_user","refresh_token":"x"})"},
           {"*.yaml", "a.yaml", "kind: Secret\r\nstringData:\r\n  a: b\r\n"},
           {"*.conf", "wg0.conf", "[Interface]\nPrivateKey = x"}}) {
    EXPECT_TRUE(JudgedSecret(file)) << file.name << ": " << file.content;
  }
}

TEST(SecretFiles, ToolsSettingsNeedNoEqualsSign) {
  for (const char* secret :
       {R"(<add key="ClearTextPassword" value="x" />)", "  <apikeys>", R"("//r/:_authToken" "x")",
        "build --remote_header=x-api-key=x", R"x((setq gptel-api-key "x"))x",
        R"(api_key = os.getenv("A") or "x")"}) {
    EXPECT_TRUE(HoldsSecret(secret)) << secret;
  }
  for (const char* plain : {R"(<add key="Password" value="%PW%" />)", R"(registry "https://r/")",
                            R"([credential "https://r"])", R"x(api_key = os.getenv("A"))x"}) {
    EXPECT_FALSE(HoldsSecret(plain)) << plain;
  }
}

TEST(SecretFiles, SettingsReferencesAndPublicHalvesAreNone) {
  for (const NamedContent& file : std::vector<NamedContent>{
           {"*.env", "a.env", "DB_PASS=\nAPI_KEY=${KEY}\n# DB_PASS=x\nPORT=80\nKEY_FILE=a/b.key"},
           {"*.env", "a.env", "GIT_SHA=0123456789abcdef0123456789abcdef01234567"},
           {".envrc", ".envrc", "export DB_PASS=$(pass show db)\nexport PATH=$PWD/bin:$PATH"},
           {".npmrc", ".npmrc", "//r.example/:_authToken=${NPM_TOKEN}\nfund=false"},
           {"local.properties", "local.properties", "sdk.dir=/opt/android"},
           {"*.key", "public.key", "0123456789abcdef0123456789abcdef"},
           {"*.pem", "ca.pem", "-----BEGIN CERTIFICATE-----\nMIIBpass=\n"},
           {"*.p12", "a.p12", ""},
           {"secrets.yaml", "secrets.yaml", "password: ENC[AES256_GCM,data:x]"},
           {"secrets.yaml", "secrets.yaml", "kind: Secret\ndata:\n  password: {{ .Values.a }}"},
           {"*.json", "en.json", R"({"password": "Password", "token": "Token"})"},
           {"*.yaml", "compose.yaml", "POSTGRES_PASSWORD: postgres"}}) {
    EXPECT_FALSE(JudgedSecret(file)) << file.name << ": " << file.content;
  }
}

}  // namespace
}  // namespace safehouse::test
