#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

#include "lib/base/unique_fd.h"

// Puts results into words that are the same in any directory of one file system.
namespace safehouse::exerciser {

// The number, or the name of errno.
std::string Outcome(long result);
std::string Digest(std::string_view bytes);
std::string Describe(const struct stat& status);

// Sorted, each name with its type, and whether its inode number is the one that stat gives.
std::string Listing(int directory);

// Prints everything under `path`, contents included. Opens up whatever modes keep closed.
void PrintTree(const std::string& path);

}  // namespace safehouse::exerciser
