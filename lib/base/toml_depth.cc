#include "lib/base/toml_depth.h"

#include <algorithm>
#include <string>

namespace safehouse {
namespace {

// The position of the last byte of the string that opens at `at`.
size_t SkipTomlString(std::string_view text, size_t at) {
  const char quote = text[at];
  const std::string triple(3, quote);
  const bool multiline = text.substr(at).starts_with(triple);
  for (at += multiline ? 3 : 1; at < text.size(); ++at) {
    if (quote == '"' && text[at] == '\\') {
      ++at;
    } else if (!multiline && (text[at] == quote || text[at] == '\n')) {
      return at;
    } else if (multiline && text.substr(at).starts_with(triple)) {
      return std::min(text.find_first_not_of(quote, at), text.size()) - 1;
    }
  }
  return text.size();
}

}  // namespace

std::optional<size_t> FindDeepToml(std::string_view text, size_t max_brackets) {
  size_t brackets = 0;
  size_t dots = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    if (byte == '"' || byte == '\'') at = SkipTomlString(text, at);
    if (byte == '#') at = std::min(text.find('\n', at), text.size()) - 1;
    if (byte == '[' || byte == '{') ++brackets;
    if ((byte == ']' || byte == '}') && brackets > 0) --brackets;
    if (byte == '.') ++dots;
    if (byte == '\n' || byte == ',' || byte == '=') dots = 0;
    if (brackets > max_brackets || dots > 2 * max_brackets) {
      return static_cast<size_t>(std::count(text.begin(), text.begin() + at, '\n')) + 1;
    }
  }
  return std::nullopt;
}

}  // namespace safehouse
