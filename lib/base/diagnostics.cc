#include "lib/base/diagnostics.h"

#include <array>

#include "lib/base/error_format.h"
#include "lib/base/files.h"
#include "lib/base/json.h"
#include "lib/base/process.h"
#include "lib/base/quoting.h"

namespace safehouse {
namespace {

size_t DisplayWidth(std::string_view text) {
  size_t width = 0;
  bool in_escape = false;
  for (const char byte : text) {
    in_escape = in_escape || byte == '\x1b';
    if (!in_escape && (byte & 0xC0) != 0x80) ++width;
    in_escape = in_escape && byte != 'm';
  }
  return width;
}

void PrintNotice(Style style, std::string_view label, std::string_view text, std::string_view fix) {
  std::string message = Cat(Styled(style, label, STDERR_FILENO), " ", Printable(text), "\n");
  if (!fix.empty()) message += Cat("  fix: ", Printable(fix), "\n");
  (void)WriteAll(STDERR_FILENO, message);
}

}  // namespace

std::string Styled(Style style, std::string_view text, int fd) {
  if (isatty(fd) == 0 || !GetVariable("NO_COLOR").empty() || GetVariable("TERM") == "dumb") {
    return std::string(text);
  }
  constexpr std::array<std::string_view, 5> kCodes{"1", "2", "31", "32", "33"};
  return Cat("\x1b[", kCodes.at(static_cast<size_t>(style)), "m", text, "\x1b[0m");
}

void PrintError(const Error& error) {
  if (!errors_are_json) return PrintNotice(Style::kRed, "safehouse:", error.cause, error.fix);
  const JsonObject json = JsonObject().Text("error", error.cause).Text("fix", error.fix);
  (void)WriteAll(STDERR_FILENO, json.Render() + "\n");
}

void PrintWarning(std::string_view text, std::string_view fix) {
  PrintNotice(Style::kYellow, "safehouse: warning:", text, fix);
}

std::string FormatColumns(const std::vector<Strings>& rows) {
  std::vector<size_t> widths;
  for (const Strings& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i + 1 < row.size(); ++i) {
      widths[i] = std::max(widths[i], DisplayWidth(row[i]));
    }
  }
  std::string text;
  for (const Strings& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      text += row[i];
      if (i + 1 < row.size()) text.append(widths[i] - DisplayWidth(row[i]) + 2, ' ');
    }
    while (text.ends_with(' ')) text.pop_back();
    text += '\n';
  }
  return text;
}

}  // namespace safehouse
