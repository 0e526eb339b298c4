#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Reads the text of Linux's /proc files. The caller reads the files.
namespace safehouse {

// The value on the line "FIELD: value" of a `status` or `fdinfo` file; empty if there is none.
std::string_view ProcField(std::string_view text, std::string_view field);

// A field of a `stat` file, by its number in proc(5). It must come after the name, which is 2.
std::string_view StatField(std::string_view stat, size_t number);

// From `loadavg`: how many tasks are running or ready to.
std::optional<int64_t> RunnableTasksIn(std::string_view loadavg);

struct LockedRange {
  int64_t start = 0;
  int64_t length = 0;  // 0: to the end of the file
};

// The locks that an `fdinfo` file lists for the open file description itself.
std::vector<LockedRange> DescriptionLocksIn(std::string_view fdinfo);

struct ListedMount {
  std::string root;  // the directory that it shows, as its own file system names it
  std::string point;
  std::string_view description;  // "TYPE SOURCE OPTIONS"
};

std::vector<ListedMount> MountsIn(std::string_view mountinfo);

}  // namespace safehouse
