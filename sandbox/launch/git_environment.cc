#include "sandbox/launch/git_environment.h"

namespace safehouse {

void SetGitOption(Environment& environment, std::string_view key, std::string_view value) {
  std::string& count = environment["GIT_CONFIG_COUNT"];
  const int64_t index = ParseInteger(count).value_or(0);
  count = std::to_string(index + 1);
  environment[Cat("GIT_CONFIG_KEY_", index)] = key;
  environment[Cat("GIT_CONFIG_VALUE_", index)] = value;
}

}  // namespace safehouse
