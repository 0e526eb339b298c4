#pragma once

#include <string>
#include <vector>

#include "cli/changes/helper/scan.h"

namespace safehouse::copy {

// A file or link before and after: one change, or a deletion and an addition that are a rename.
struct FilePair {
  const Change* from = nullptr;  // null: added
  const Change* to = nullptr;    // null: deleted
  int similarity = 0;            // percent, for a rename

  bool IsRename() const { return from != nullptr && to != nullptr && from != to; }
  const std::string& path() const { return (to != nullptr ? to : from)->path; }
};

// In the order of `changes`, without directories.
Result<std::vector<FilePair>> PairFiles(const Workspace& workspace,
                                        const std::vector<const Change*>& changes);

// In git's format.
struct FilePatch {
  std::string header;
  std::string body;
  size_t insertions = 0;
  size_t deletions = 0;
  bool is_binary = false;
  std::string why_missing;  // if not empty, there is neither header nor body
};

Result<FilePatch> MakePatch(const Workspace& workspace, const FilePair& pair);

// Sets all but the header, for two texts that differ.
Result<> AddPatchBody(const std::string& before, const std::string& after, FilePatch& patch);

// As git quotes a name that is not plain ASCII.
std::string QuoteForPatch(std::string_view path);

// 100644, 100755 or 120000: all of a mode that a patch can carry.
std::string_view GitModeOf(const Node& node);

}  // namespace safehouse::copy
