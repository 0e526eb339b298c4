#pragma once

#include "lib/compiler/team/source.h"
#include "safehouse/v1/teams.pb.h"

namespace safehouse {

// Clones with the user's own git, and so with their credentials. Nothing is checked out: files are
// read from the commit, where no filter, hook or line-end setting can touch them.
Result<v1::FetchedSet> FetchFromGit(const SetSource& source, const v1::FetchRequest& request);

}  // namespace safehouse
