#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "safehouse/v1/policy.pb.h"

// Finds the values in another program's settings file. These readers know only the plain forms
// that people write paths in. What they miss stays closed.
namespace safehouse {

struct SettingValue {
  std::string key;  // with its sections or parents, joined by dots; a list adds nothing to it
  std::string value;
  bool operator==(const SettingValue&) const = default;
};

std::vector<SettingValue> ReadSettingValues(v1::FileFormat format, std::string_view text);

// Ignores letter case and takes `-` for `_`. A `*` matches any run of characters. In an ini file,
// a pattern without a section matches in every section.
bool MatchesSettingKey(v1::FileFormat format, std::string_view pattern, std::string_view key);

}  // namespace safehouse
