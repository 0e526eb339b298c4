#include "sandbox/views/view.h"

#include "sandbox/views/readers.h"

namespace safehouse {
namespace views {

std::string_view TakeStatement(std::string_view& text) {
  const size_t value = text.find_first_not_of(" \t", text.find_first_of("=\n") + 1);
  const std::string_view name = Trim(text.substr(0, text.find_first_of("=\n")));
  const bool is_comment = name.starts_with('#') || name.starts_with(';');
  const bool is_quoted = !is_comment && value < text.find('\n') && Contains("\"'`", text[value]);
  char quote = 0;
  size_t end = is_quoted ? value : 0;
  for (; end < text.size() && (quote != 0 || text[end] != '\n'); ++end) {
    if (text[end] == '\\' && !is_comment) {
      ++end;
    } else if (quote == 0 && is_quoted && text[end] == '#') {
      end = std::min(text.find('\n', end), text.size()) - 1;
    } else if (is_quoted && (quote == 0 ? Contains("\"'`", text[end]) : text[end] == quote)) {
      quote = quote == 0 ? text[end] : '\0';
    }
  }
  const std::string_view statement = quote == 0 ? text.substr(0, end) : "";
  text.remove_prefix(std::min(end + 1, text.size()));
  return statement;
}

std::string_view WithoutComment(std::string_view value, std::string_view marks) {
  value = Trim(value);
  size_t at = 0;
  if (!value.empty() && Contains("\"'`", value[0])) {
    for (at = 1; at < value.size() && value[at] != value[0];) at += value[at] == '\\' ? 2U : 1U;
    if (at >= value.size()) at = 0;
  }
  return Trim(value.substr(0, value.find_first_of(marks, at)));
}

std::string_view Unquoted(std::string_view value) {
  const bool is_quoted =
      value.size() >= 2 && value[0] == value.back() && Contains("\"'`", value[0]);
  return is_quoted ? value.substr(1, value.size() - 2) : value;
}

bool IsKeyPathTooLong(const Strings& keys) {
  constexpr size_t kLongestKeyPath = 512;
  size_t bytes = 0;
  for (const std::string& key : keys) bytes += key.size();
  return keys.size() > kMaxDepth || bytes > kLongestKeyPath;
}

}  // namespace views

std::optional<std::string> MakeView(v1::FileFormat format, std::string_view content,
                                    const ViewOptions& options) {
  if (content.size() > kMaxViewedBytes || Contains(content, '\0')) return std::nullopt;
  const std::string text = Join(SplitLines(content), "\n");
  switch (format) {
    case v1::FORMAT_DOTENV:
      return views::ViewDotenv(text, options);
    case v1::FORMAT_INI:
    case v1::FORMAT_GIT:
      return views::ViewIni(text, format == v1::FORMAT_GIT, options);
    case v1::FORMAT_YAML:
      return views::ViewYaml(text, options);
    case v1::FORMAT_JSON:
    case v1::FORMAT_TOML:
      return views::ViewJsonOrToml(text, format == v1::FORMAT_TOML, options);
    case v1::FORMAT_XML:
      return views::ViewXml(text, options);
    default:
      return std::nullopt;
  }
}

}  // namespace safehouse
