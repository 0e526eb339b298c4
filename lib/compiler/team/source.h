#pragma once

#include <string>
#include <string_view>

#include "lib/base/result.h"

namespace safehouse {

// Where a set is published.
struct SetSource {
  enum class Kind { kDirectory, kGit, kHttps };

  Kind kind = Kind::kDirectory;
  std::string location;
  // From URL#BRANCH or URL#BRANCH:FOLDER, for git.
  std::string branch;
  std::string folder;

  // A directory is an absolute path. "git+" in front forces git.
  static Result<SetSource> Parse(std::string_view text);
};

}  // namespace safehouse
