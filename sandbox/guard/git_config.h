#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"

// Reads git's configuration syntax without running git, which a session could have configured.
namespace safehouse {

struct GitSetting {
  std::string section;  // lower case
  std::string subsection;
  std::string name;  // lower case
  std::string value;

  std::string Key() const;
  bool operator==(const GitSetting&) const = default;
};

using GitConfig = std::vector<GitSetting>;

// Refuses whatever git might read differently. Includes are listed, not followed.
Result<GitConfig> ParseGitConfig(std::string_view text);

// Empty if the file is missing or malformed.
GitConfig ReadGitConfig(const std::string& path);

// The last value of "section.name".
std::optional<std::string> FindGitSetting(const GitConfig& config, std::string_view key);

}  // namespace safehouse
