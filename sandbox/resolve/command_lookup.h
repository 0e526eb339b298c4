#pragma once

#include <string>
#include <string_view>

#include "lib/base/result.h"
#include "lib/base/strings.h"
#include "safehouse/v1/compile.pb.h"
#include "sandbox/resolve/redirects.h"

namespace safehouse {

// The word that names the program, looking through npx and the like. `command` is not empty.
size_t IndexOfProgram(const Strings& command);

// Fills in the names and the app bundle that select a module.
void NameCommand(const Strings& command, v1::CompileRequest& request);

// The file that a shell would run for `name`. Fails with ENOENT if there is none, and with EACCES
// if there is one that cannot be executed.
Result<std::string> LookUpCommand(const std::string& name, std::string_view search_path,
                                  const Redirects& redirects = {});

// What a script's first line names, looking through `env`; empty for anything else.
Strings InterpretersOf(const std::string& program, std::string_view search_path);

// The files and folders that an installed `program`, links resolved, needs beside itself: its npm
// package, app bundle, or the lib folders of its prefix.
Strings InstallationOf(const std::string& program, std::string_view home);

}  // namespace safehouse
