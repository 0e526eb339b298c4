#include "sandbox/resolve/directory_account.h"
#include "sandbox/resolve/settings_values.h"
#include "sandbox/resolve/setup_secrets.h"
#include "sandbox/resolve/setup_survey.h"
#include "tests/fuzz/fuzz.h"

// What the launch reads in order to follow the user's set-up.
namespace safehouse {
namespace {

FUZZ_CHECK(SettingValues) {
  for (int number = v1::FORMAT_DOTENV; number <= v1::FORMAT_XML; ++number) {
    const auto format = static_cast<v1::FileFormat>(number);
    for (const SettingValue& setting : ReadSettingValues(format, bytes)) {
      REQUIRE(!setting.key.empty() && setting.key.size() <= 256);
      REQUIRE(!setting.value.empty() && setting.value.size() <= bytes.size());
      REQUIRE(MatchesSettingKey(format, "*", setting.key));
    }
  }
}

// A private key is found whatever follows it.
FUZZ_CHECK(SetupSecrets) {
  REQUIRE(VariableHoldsCredential(
      "NPM_CONFIG_REGISTRY", Cat("https://ann:pw@npm.test/ ", bytes.substr(0, bytes.find('$')))));
  const std::string file = fuzz::WriteScratch(
      "hook", Cat("-----BEGIN PRIVATE KEY-----\n", bytes.substr(0, bytes.find('\0'))));
  REQUIRE(SetupFileHoldsSecret(file, 0755));
}

// Whatever the memory's file holds, it can be used, and keeps what it is told next.
FUZZ_CHECK(SetupMemory) {
  const std::string& state = fuzz::ScratchFolder();
  const std::string file = fuzz::WriteScratch("surveyed", "");
  fuzz::WriteScratch("projects-v1/setup", Cat("safehouse-setup 1", '\0', "survey ", file, '\0',
                                              bytes, '\0', "safehouse-setup 1"));
  SetupMemory memory(state);
  SurveySetup(file, memory);
  memory.Remember("subject", {"fact"});
  memory.Save();
  REQUIRE(SetupMemory(state).Recall("subject") == Strings{"fact"});
}

FUZZ_CHECK(DirectoryAccount) {
  const DirectoryAccount account = DescribeAccount(bytes, bytes);
  for (const std::string_view line : Split(account.group, '\n')) {
    REQUIRE(line.empty() || Split(line, ':').at(1) == "x");
  }
  REQUIRE(account.passwd.empty() || Split(account.passwd, ':').at(1) == "x");
}

}  // namespace
}  // namespace safehouse
