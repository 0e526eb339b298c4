#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "lib/base/files.h"
#include "safehouse/v1/copies.pb.h"

namespace safehouse::copy {

// Larger files are compared with the project's own, and are never merged.
inline constexpr size_t kLargestKeptFile = 8 * kMebibyte;

// The starting bytes of a copy's files. One file holds them all, because creating files is what
// copying a tree spends its time on.
class Contents {
 public:
  explicit Contents(UniqueFd file);

  // Records in `entry` where the bytes went. Safe from several threads.
  Result<> Keep(std::string_view bytes, v1::CopyEntry& entry);
  void Flush() const { fsync(file_.get()); }
  uint64_t size() const { return end_; }

  Result<std::string> Read(const v1::CopyEntry& entry) const;

 private:
  UniqueFd file_;
  std::atomic<uint64_t> end_;
};

}  // namespace safehouse::copy
