#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/base/arguments.h"
#include "lib/base/process.h"
#include "lib/ipc/locations.h"
#include "safehouse/v1/compile.pb.h"

namespace safehouse {

// What the options that shape a policy, their variables and the files that they name come to.
struct LaunchOptions {
  Locations locations;
  Arguments arguments;  // as given, with the command line as their operands
  v1::CompileRequest request;
  Strings command;          // may be empty
  Environment assignments;  // NAME=VALUE before the command
  std::string environment_file;
  bool named_workdir = false;  // as against the current directory
  bool exact = false;
  std::optional<std::string> copy;  // empty for a new one, else the one to resume
  // Read as policy or environment, so no session may change them.
  Strings governing_files;
  // Paths as the user spelled them, whose links have to work inside.
  Strings spellings;
  // What `why` asks about, which is examined wherever the search for secrets stops.
  std::string path_in_question;
};

// [NAME=VALUE...] CMD...
std::pair<Environment, Strings> SplitCommandLine(const Strings& command_line);

// What it means to start in HOME or above it without naming a workdir.
enum class HomeAsWorkdir { kRefused, kMeansNone };

Result<LaunchOptions> ReadLaunchOptions(const Arguments& arguments, const Strings& command_line,
                                        HomeAsWorkdir home = HomeAsWorkdir::kRefused);

// From --target, or this machine's.
Result<v1::Platform> ChoosePlatform(const Arguments& arguments);

}  // namespace safehouse
