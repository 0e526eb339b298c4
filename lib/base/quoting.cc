#include "lib/base/quoting.h"

namespace safehouse {
namespace {

struct CodePoint {
  char32_t value = 0;
  size_t length = 0;  // zero: not valid UTF-8
};

CodePoint DecodeFirst(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xC2 || lead > 0xF4) return {};
  const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (text.size() < length) return {};
  char32_t value = lead & (0x7FU >> length);
  for (size_t i = 1; i < length; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xC0) != 0x80) return {};
    value = (value << 6) | (next & 0x3FU);
  }
  const bool overlong = (length == 3 && value < 0x800) || (length == 4 && value < 0x10000);
  if (overlong || value > 0x10FFFF || (value >= 0xD800 && value <= 0xDFFF)) return {};
  return {value, length};
}

bool SteersTerminal(char32_t value) {
  return value < 0x20 || (value >= 0x7F && value <= 0x9F) || value == 0x061C || value == 0x200E ||
         value == 0x200F || (value >= 0x2028 && value <= 0x202E) ||
         (value >= 0x2066 && value <= 0x2069);
}

}  // namespace

bool IsValidUtf8(std::string_view text) {
  while (!text.empty()) {
    const size_t length = DecodeFirst(text).length;
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

bool HasControlCharacter(std::string_view text) {
  return std::ranges::any_of(
      text, [](char byte) { return static_cast<unsigned char>(byte) < 0x20 || byte == 0x7F; });
}

std::string Printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const CodePoint point = DecodeFirst(text);
    const bool safe = point.length != 0 && !SteersTerminal(point.value);
    const size_t length = safe ? point.length : 1;
    out += safe ? std::string(text.substr(0, length)) : "\\x" + ToHex(text.substr(0, 1));
    text.remove_prefix(length);
  }
  return out;
}

std::string ShellQuote(std::string_view text) {
  if (IsAsciiWord(text, "_-+=.,/:@%") && text[0] != '=') return std::string(text);
  const bool needs_escapes = Printable(text) != text;
  std::string body;
  for (const char byte : text) {
    if (byte == '\'') {
      body += needs_escapes ? "\\'" : "'\\''";
    } else {
      body.append(byte == '\\' && needs_escapes ? 2 : 1, byte);
    }
  }
  return Cat(needs_escapes ? "$'" : "'", Printable(body), "'");
}

std::string ShellJoin(const Strings& words) { return Join(Mapped(words, ShellQuote), " "); }

}  // namespace safehouse
