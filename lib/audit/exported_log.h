#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "lib/audit/record.h"
#include "lib/base/result.h"

namespace safehouse {

// Checks what `audit export` printed or a collector received, a line at a time. The log may start
// at any record, and may repeat some.
class ExportedLogCheck {
 public:
  static constexpr size_t kMaxLineBytes = size_t{16} << 20;

  // `expected` is a head that was kept elsewhere, or empty.
  explicit ExportedLogCheck(v1::ChainPoint expected) : expected_(std::move(expected)) {}

  // Fails for what is no export at all. A broken chain is for Finish to tell.
  Result<> Add(std::string_view line);
  bool is_broken() const { return !report_.problem().empty(); }
  v1::VerifyResponse Finish();

  int64_t first() const { return hashes_.empty() ? 0 : hashes_.begin()->first; }
  int64_t withheld() const { return withheld_; }
  // The first record after the last gap. No hash ties those before it to the head.
  int64_t first_linked() const { return gaps_.empty() ? first() : gaps_.back().second + 1; }

 private:
  void Link(const AuditRecord& record);
  void Report(int64_t sequence, std::string_view what);

  const v1::ChainPoint expected_;
  v1::VerifyResponse report_;
  int64_t lines_ = 0;
  int64_t withheld_ = 0;
  std::map<int64_t, std::string> hashes_;
  // As first and last record. Retention says what it removed only afterwards.
  std::vector<std::pair<int64_t, int64_t>> gaps_;
  std::vector<std::pair<int64_t, int64_t>> removed_;
};

}  // namespace safehouse
