#pragma once

#include <optional>
#include <string>

#include "lib/history/records.h"

// Git rewrites its index whenever it looks at the files, so two of them are compared by entries.
namespace safehouse::undo {

bool IsGitIndex(const History& history, const std::string& path);

// These take the bytes of indexes. libgit2 cannot read a split or a sparse one.

bool HaveSameEntries(std::string_view first, std::string_view second);

// Nothing if both sides changed one entry, or if an index cannot be read.
std::optional<std::string> MergeIndexes(std::string_view base, std::string_view ours,
                                        std::string_view theirs);

}  // namespace safehouse::undo
