#pragma once

#include "lib/tree/tree.h"

namespace safehouse::copy {

// Adds the copy's Git LFS objects that the user lacks, since commits hold only pointers to them.
// Each is checked against its name, and one that does not match is passed over. No session may be
// running on the copy.
Result<> TransferLfsObjects(const v1::CopyInfo& info, const v1::CopyRepository& repository);

}  // namespace safehouse::copy
