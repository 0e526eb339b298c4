#pragma once

#include <string>
#include <string_view>

#include "lib/base/result.h"

namespace safehouse {

struct ListEntry {
  std::string table;  // empty: the top of the file
  std::string key;
  std::string value;
  bool is_private_host = false;  // written as { host = VALUE, private = true }
};

// `text` with the entry in that list, which is created if need be. Only inserts: comments, layout
// and line endings stay. The result is parsed again, and must differ by that entry alone.
Result<std::string> AddListEntry(std::string_view text, const ListEntry& entry);

}  // namespace safehouse
