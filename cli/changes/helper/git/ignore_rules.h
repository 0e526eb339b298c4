#pragma once

#include <map>
#include <string>

#include "cli/changes/helper/git/library.h"

namespace safehouse::copy {

// What git ignores in the user's project. The copy's ignore files have no say, or a session could
// hide its changes from review. Outside a repository nothing is ignored.
class IgnoreRules {
 public:
  explicit IgnoreRules(const std::string& project);

  // The outermost ignored directory that holds `path`, or `path` itself if only that is ignored;
  // otherwise empty. What is tracked is not ignored, nor is a directory with such a file in it.
  std::string IgnoredRoot(const std::string& path, bool is_directory);

 private:
  bool IsIgnored(const std::string& path, bool is_directory);

  GitPointer<git_repository> repository_{nullptr, git_repository_free};
  std::string prefix_;  // of the project in the repository
  std::map<std::string, std::string> roots_of_directories_;
};

}  // namespace safehouse::copy
