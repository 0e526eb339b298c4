#include "daemon/seatbelt_log/report.h"

#include <nlohmann/json.hpp>

#include "lib/base/quoting.h"
#include "sandbox/darwin/seatbelt/compiler.h"

namespace safehouse {
namespace {

// The log cuts a message near 965 bytes. What then looks like a tag is part of a file's name.
constexpr size_t kLongestWholeMessage = 950;
constexpr size_t kSessionIdLength = 12;

bool SkipText(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

std::optional<int32_t> TakeCount(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  const std::optional<int64_t> number = ParseInteger(digits);
  if (!number || *number <= 0 || *number > INT32_MAX) return std::nullopt;
  text.remove_prefix(digits.size());
  return static_cast<int32_t>(*number);
}

// "3 duplicate reports for "
std::optional<int32_t> TakeDuplicates(std::string_view& text) {
  std::string_view rest = text;
  const std::optional<int32_t> count = TakeCount(rest);
  if (!count || !SkipText(rest, " duplicate report")) return std::nullopt;
  SkipText(rest, "s");
  if (!SkipText(rest, " for ")) return std::nullopt;
  text = rest;
  return count;
}

std::string TakeTag(std::string_view& message) {
  const size_t last_line = message.rfind('\n');
  if (last_line == std::string_view::npos || message.size() > kLongestWholeMessage) return {};
  std::string_view id = message.substr(last_line + 1);
  if (!SkipText(id, kReportTagPrefix) || id.size() != kSessionIdLength ||
      id.find_first_not_of("0123456789abcdef") != std::string_view::npos) {
    return {};
  }
  message = message.substr(0, last_line);
  return std::string(id);
}

// "NAME(PID)", where NAME may hold spaces and parentheses.
bool ReadProcess(std::string_view text, SeatbeltReport& report) {
  const size_t open = text.rfind('(');
  if (open == std::string_view::npos) return false;
  std::string_view rest = text.substr(open + 1);
  const std::optional<int32_t> pid = TakeCount(rest);
  if (!pid || rest != ")") return false;
  report.process = text.substr(0, open);
  report.pid = *pid;
  return true;
}

// "Sandbox: NAME(PID) deny(N) OPERATION [TARGET]", with a count of duplicates before or after
// the first word.
std::optional<SeatbeltReport> ParseReport(std::string_view text) {
  SeatbeltReport report;
  if (text.ends_with('\n')) text.remove_suffix(1);
  const std::string tag = TakeTag(text);
  std::optional<int32_t> duplicates = TakeDuplicates(text);
  if (!SkipText(text, "Sandbox: ")) return std::nullopt;
  if (!duplicates) duplicates = TakeDuplicates(text);
  report.count = static_cast<uint64_t>(duplicates.value_or(1));
  report.session = tag;

  constexpr std::string_view kVerdict = " deny";
  size_t verdict = text.find(kVerdict);
  for (; verdict != std::string_view::npos; verdict = text.find(kVerdict, verdict + 1)) {
    const std::string_view who = text.substr(0, verdict);
    if (who.ends_with(") System Policy:") || who.find(") allow") != std::string_view::npos) {
      return std::nullopt;
    }
    if (ReadProcess(who, report)) break;
    if (duplicates) {
      report.process = who;
      break;
    }
  }
  if (verdict == std::string_view::npos) return std::nullopt;
  const size_t operation = text.find(' ', verdict + 1);
  if (operation == std::string_view::npos) return std::nullopt;
  text.remove_prefix(operation + 1);
  const size_t space = text.find(' ');
  report.operation = text.substr(0, space);
  if (space != std::string_view::npos) report.target = text.substr(space + 1);
  return report;
}

}  // namespace

std::optional<SeatbeltReport> ParseLogLine(std::string_view line) {
  std::string text(line);
  if (!IsValidUtf8(text)) {
    // A message can be cut in the middle of a character, and JSON would refuse the whole line.
    std::replace_if(
        text.begin(), text.end(), [](char byte) { return (byte & 0x80) != 0; }, '?');
  }
  const auto record = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  const auto field = [&](const char* name) -> std::string_view {
    const auto found = record.find(name);
    if (found == record.end() || !found->is_string()) return {};
    return found->get_ref<const std::string&>();
  };
  const auto sender = record.find("processID");
  if (sender == record.end() || *sender != 0 || !field("senderImagePath").ends_with("/Sandbox")) {
    return std::nullopt;
  }
  std::optional<SeatbeltReport> report = ParseReport(field("eventMessage"));
  const auto ticks = record.find("machTimestamp");
  if (report && ticks != record.end() && ticks->is_number_unsigned()) {
    report->identity = {ticks->get<uint64_t>(),
                        std::hash<std::string_view>()(field("eventMessage"))};
  }
  return report;
}

}  // namespace safehouse
