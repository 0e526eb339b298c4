#pragma once

#include <optional>
#include <string>

#include "lib/history/records.h"

// Git rewrites its index whenever it looks at the files, so two of them are compared by entries.
namespace safehouse::undo {

bool IsGitIndex(const History& history, const std::string& path);

// Each argument is the path of an index. False if either cannot be read.
bool HaveSameEntries(const std::string& first, const std::string& second);

// Takes the bytes of three indexes, and returns those of their merge. Nothing if both sides changed
// one entry, or if libgit2 cannot read one, as it cannot a split or a sparse index.
std::optional<std::string> MergeIndexes(std::string_view base, std::string_view ours,
                                        std::string_view theirs, const std::string& scratch_folder);

}  // namespace safehouse::undo
