#pragma once

#include <string>
#include <string_view>

#include "safehouse/v1/copies.pb.h"
#include "safehouse/v1/policy.pb.h"

// For a back end that cannot show a copy at the project's path, so that the session runs at the
// copy's own.
namespace safehouse {

// Where `path` is in the copy; itself if it was not copied.
std::string PathInCopy(const v1::CopyInfo& info, std::string_view path);

// Gives the copy the project's rules and makes it the workdir, closes the originals to writes, and
// makes an exception for this one copy in the lock on all of them.
void MovePolicyToCopy(const v1::CopyInfo& info, v1::Policy& policy);

}  // namespace safehouse
