#pragma once

#include <string>

#include "lib/base/result.h"
#include "lib/compiler/team/manifest.h"
#include "safehouse/v1/teams.pb.h"

namespace safehouse {

// Gets a set's files within the limits on their size, and vouches for none of them.
Result<v1::FetchedSet> FetchSet(const v1::FetchRequest& request);

Result<v1::FetchedSet> ReadSetDirectory(const std::string& directory);

Failure NotAPlainFile(std::string_view path);

// Clones with the user's own git, and so with their credentials. Nothing is checked out: files are
// read from the commit, where no filter, hook or line-end setting can touch them.
Result<v1::FetchedSet> FetchFromGit(const SetSource& source, const v1::FetchRequest& request);

}  // namespace safehouse
