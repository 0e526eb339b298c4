#pragma once

#include "lib/base/path_resolution.h"
#include "sandbox/resolve/setup_memory.h"

namespace safehouse {

// What a file or a folder holds, found out before it is opened to a session.
struct SetupSurvey {
  Strings secrets;  // the file itself, or files and git directories in the folder
  std::vector<ResolvedPath::Hop> links;  // those that lead out of the folder
  bool has_program = false;              // at its top
  bool is_complete = true;               // false if the folder is too large to look through
};

// `path` has no link in it. Reads files only if it, or a folder in it, has changed since last time.
SetupSurvey SurveySetup(const std::string& path, SetupMemory& memory);

// For a folder that is too large for that: only the files at its top whose names say it all.
Strings SecretsNamedAtTop(const std::string& folder, SetupMemory& memory);

}  // namespace safehouse
