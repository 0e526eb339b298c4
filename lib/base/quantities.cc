#include "lib/base/quantities.h"

#include <array>

namespace safehouse {
namespace {

constexpr std::string_view kTimeUnits = "smhdw";
constexpr std::array<uint64_t, 5> kSecondsIn{1, 60, 3600, 86400, 604800};
constexpr std::string_view kSizeUnits = "kmgt";
constexpr size_t kLongestText = 32;

// Takes "12" or "1.5" off the front of `text`, and returns its thousandths.
std::optional<uint64_t> TakeNumber(std::string_view& text) {
  const std::vector<std::string_view> parts =
      Split(text.substr(0, text.find_first_not_of("0123456789.")), '.');
  const std::string_view fraction = parts.size() == 2 ? parts[1] : "";
  if (parts.size() > 2 || parts[0].empty() || parts[0].size() > 7 || fraction.size() > 3) {
    return std::nullopt;
  }
  text.remove_prefix(parts[0].size() + parts.size() - 1 + fraction.size());
  return ParseInteger(Cat(parts[0], fraction, std::string(3 - fraction.size(), '0')));
}

Failure NotA(std::string_view what, std::string_view text, std::string_view example) {
  return Fail(Cat("`", text.substr(0, kLongestText), "` is no ", what), Cat("write ", example));
}

}  // namespace

Result<uint64_t> ParseDuration(std::string_view text) {
  const auto bad = [&] {
    return NotA("duration", text, "a second or more, such as 90s, 30m, 2h or 1h30m");
  };
  if (text.size() > kLongestText) return bad();
  uint64_t millis = 0;
  for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(1)) {
    const std::optional<uint64_t> number = TakeNumber(rest);
    const size_t unit = rest.empty() ? std::string_view::npos : kTimeUnits.find(rest[0]);
    if (!number || unit == std::string_view::npos) return bad();
    millis += *number * kSecondsIn.at(unit);
  }
  // Clocks count nanoseconds in 64 bits.
  constexpr uint64_t kCenturyMillis = uint64_t{36525} * 86400 * 1000;
  if (millis < 1000 || millis > kCenturyMillis) return bad();
  return millis / 1000;
}

Result<uint64_t> ParseSize(std::string_view text) {
  const std::string lower = ToLower(text);
  std::string_view rest = lower;
  const std::optional<uint64_t> number = TakeNumber(rest);
  rest = Trim(rest);
  const size_t unit = rest.empty() ? std::string_view::npos : kSizeUnits.find(rest[0]);
  if (number && unit != std::string_view::npos && Contains(Split(",b,i,ib", ','), rest.substr(1))) {
    const uint64_t kibibytes = (*number << (10 * unit)) / 1000;
    if (kibibytes >= 1024 && kibibytes < uint64_t{1} << 50) return kibibytes * 1024;
  }
  return NotA("size", text, "512M or 8G; the least is 1M");
}

Result<uint64_t> ParseProcessCount(std::string_view text) {
  const int64_t count = ParseInteger(text).value_or(0);
  if (count >= 1 && count <= kMostProcesses) return count;
  return NotA("number of processes", text, "a whole number, such as 2000");
}

std::string FormatDuration(uint64_t seconds) {
  size_t unit = 3;
  while (unit > 0 && seconds % kSecondsIn.at(unit) != 0) --unit;
  return Cat(seconds / kSecondsIn.at(unit), kTimeUnits[unit]);
}

std::string FormatSize(uint64_t bytes) {
  const bool is_large = bytes >= uint64_t{1} << 30;
  const uint64_t tenths = ((bytes >> (is_large ? 20 : 10)) * 10 + 512) / 1024;
  return Cat(tenths / 10, tenths % 10 == 0 ? "" : Cat(".", tenths % 10), is_large ? "G" : "M");
}

}  // namespace safehouse
