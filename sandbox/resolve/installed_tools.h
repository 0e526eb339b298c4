#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "lib/base/process.h"
#include "safehouse/v1/policy.pb.h"

namespace safehouse {

// Judges a rule's `for` list. Several rules name each tool, and PATH is searched once for it.
class InstalledTools {
 public:
  explicit InstalledTools(std::string search_path) : search_path_(std::move(search_path)) {}

  // True if the rule is for every machine, or for a program that this one has.
  bool Uses(const v1::FileRule& rule) {
    const auto is_installed = [this](const std::string& tool) {
      const auto [known, is_new] = installed_.try_emplace(tool);
      if (is_new) known->second = FindProgram(tool, search_path_).has_value();
      return known->second;
    };
    return rule.used_by().empty() ||
           std::any_of(rule.used_by().begin(), rule.used_by().end(), is_installed);
  }

 private:
  std::string search_path_;
  std::map<std::string, bool> installed_;
};

}  // namespace safehouse
