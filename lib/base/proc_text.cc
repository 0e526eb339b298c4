#include "lib/base/proc_text.h"

#include <charconv>

#include "lib/base/strings.h"

namespace safehouse {
namespace {

std::string WithoutOctalEscapes(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view digits = text.substr(at + 1, 3);
    unsigned char byte = 0;
    const bool escaped =
        text[at] == '\\' && digits.size() == 3 &&
        std::from_chars(digits.data(), digits.data() + 3, byte, 8).ptr == digits.data() + 3;
    plain += escaped ? static_cast<char>(byte) : text[at];
    if (escaped) at += 3;
  }
  return plain;
}

}  // namespace

std::string_view ProcField(std::string_view text, std::string_view field) {
  // Only a newline ends a line: a process may put a carriage return in its own name.
  for (const std::string_view line : Split(text, '\n')) {
    if (line.starts_with(field) && line.substr(field.size()).starts_with(':')) {
      return Trim(line.substr(field.size() + 1));
    }
  }
  return {};
}

// "0.10 0.20 0.30 RUNNABLE/ALL LAST-PID"
std::string_view StatField(std::string_view stat, size_t number) {
  // The name may hold anything, and ends at the last bracket.
  const size_t name_end = stat.rfind(')');
  if (name_end == std::string_view::npos) return {};
  const std::vector<std::string_view> fields = Split(Trim(stat.substr(name_end)), ' ');
  return number - 2 < fields.size() ? fields[number - 2] : std::string_view();
}

std::optional<int64_t> RunnableTasksIn(std::string_view loadavg) {
  const std::string_view head = loadavg.substr(0, loadavg.find('/'));
  return ParseInteger(head.substr(head.rfind(' ') + 1));
}

// The kernel lists each as "lock: 1: OFDLCK ADVISORY READ -1 08:01:42 FIRST LAST-or-EOF".
std::vector<LockedRange> DescriptionLocksIn(std::string_view fdinfo) {
  std::vector<LockedRange> ranges;
  for (const std::string_view line : Split(fdinfo, '\n')) {
    const std::vector<std::string_view> words = Split(line, ' ');
    if (words.size() < 3 || !Contains(words, "OFDLCK")) continue;
    const int64_t first = ParseInteger(words[words.size() - 2]).value_or(-1);
    const int64_t last = ParseInteger(words.back()).value_or(INT64_MAX);
    if (first < 0 || last < first) continue;
    ranges.push_back({first, last == INT64_MAX ? 0 : last - first + 1});
  }
  return ranges;
}

// "ID PARENT DEVICE ROOT POINT OPTIONS [TAG...] - TYPE SOURCE OPTIONS"
std::vector<ListedMount> MountsIn(std::string_view mountinfo) {
  std::vector<ListedMount> mounts;
  for (const std::string_view line : Split(mountinfo, '\n')) {
    const size_t dash = line.find(" - ");
    const std::vector<std::string_view> fields = Split(line.substr(0, dash), ' ');
    if (dash == std::string_view::npos || fields.size() < 5) continue;
    mounts.push_back(
        {WithoutOctalEscapes(fields[3]), WithoutOctalEscapes(fields[4]), line.substr(dash + 3)});
  }
  return mounts;
}

}  // namespace safehouse
