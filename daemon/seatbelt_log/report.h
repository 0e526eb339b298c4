#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "lib/policy/evaluator.h"
#include "safehouse/v1/events.pb.h"

namespace safehouse {

// One refusal, as the macOS kernel logs it.
struct SeatbeltReport {
  std::string process;
  int32_t pid = 0;  // 0 in the older form of a duplicate
  std::string operation;
  std::string target;
  std::string session;  // from the tag, which duplicates and very long reports lack
  uint64_t count = 1;
  // The kernel's clock and a hash of the message, which tell a report that is read twice.
  std::pair<uint64_t, size_t> identity;
};

// From a line of `log --style ndjson`. Absent for anything but a sandbox's refusal that
// the kernel itself logged: any process can write look-alike text.
std::optional<SeatbeltReport> ParseLogLine(std::string_view line);

// The report as a record of the denial log, with its rule and fix.
v1::Denial ExplainReport(const SeatbeltReport& report, const Evaluator& evaluator);

}  // namespace safehouse
