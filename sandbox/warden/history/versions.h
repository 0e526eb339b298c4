#pragma once

#include <string>

#include "lib/tree/tree.h"
#include "sandbox/warden/history/session_history.h"

namespace safehouse {

// Differs after any change to a file or link, and after a folder is replaced or changes its mode.
struct Stamp {
  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t modified_nanos = 0;
  int64_t changed_nanos = 0;
  mode_t mode = 0;  // 0: nothing is there

  bool operator==(const Stamp&) const = default;
};

// What `name` in `folder` is now.
struct Sighting {
  Sighting(int in_folder, std::string with_name);

  int folder;
  std::string name;
  Stamp stamp;
  Node node;
  nlink_t links = 0;
};

// What a change has left, with what undo needs to know it again and to merge with later edits.
// `file` is open if it is one. Absent if it is just what `before` saved.
std::optional<v1::HistoryVersion> DescribeOutcome(SessionHistory& history, std::string_view path,
                                                  const Node& node, int file, const Stamp& before,
                                                  const Saved& saved_before);

}  // namespace safehouse
