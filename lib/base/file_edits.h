#pragma once

#include "lib/base/files.h"

// Changing files that another command may be changing at the same moment.
namespace safehouse {

// Hold this from reading a file in `directory` until it has been written back, so that no change
// is lost. The lock is the directory's, since saving replaces the file. Creates it if need be.
Result<UniqueFd> LockDirectory(std::string_view directory);

// Fails with EEXIST rather than replace anything.
Result<> CreateNewFile(const std::string& path, std::string_view bytes, mode_t mode);

}  // namespace safehouse
