#pragma once

#include <functional>
#include <string>

#include "lib/ipc/locations.h"
#include "safehouse/v1/policy.pb.h"
#include "sandbox/guard/git_config.h"

// The settings that git would have in the workdir, found without running it.
namespace safehouse {

// A file's text; empty for one that is missing or is not to be believed.
using SettingsReader = std::function<std::string(const std::string& path)>;

// The machine's and the user's, in git's order.
Strings UserGitConfigFiles(const Locations& locations);

// By "insteadof" or "pushinsteadof". As in git, the longest prefix wins.
std::string RewrittenUrl(const std::string& url, const GitConfig& settings, std::string_view key);

// Follows `include`, and `includeIf` on a `gitdir`.
GitConfig ReadGitSettings(const Strings& files, const v1::Policy& policy,
                          const SettingsReader& read);

}  // namespace safehouse
