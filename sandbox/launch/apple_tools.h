#pragma once

#include <optional>
#include <string>

#include "lib/base/process.h"

// Some of Apple's programs ignore TMPDIR and write to the user's temporary folder, which is closed
// to a session. Others are only stubs. These functions take the system's paths as arguments, so
// that they can be tested on Linux.
namespace safehouse {

// The stubs in /usr/bin, such as git and clang, keep a record of where the real tools are. This
// gives the session a copy in its TMPDIR, because `host_cache` decides what runs outside. Call it
// once confined, so that it can copy nothing that the session may not read.
void ProvideXcrunCache(const std::string& host_cache, Environment& environment);

// If PATH leads to `system_mktemp`, makes `folder` and puts it first on PATH, with a `mktemp` that
// uses TMPDIR.
Result<> ProvideMktemp(const std::string& system_mktemp, const std::string& folder,
                       Environment& environment);

// The folder that holds the stubs' real tools, on the system whose files are under `root`.
std::optional<std::string> FindDeveloperFolder(const std::string& root);

}  // namespace safehouse
