#include "sandbox/views/credentials.h"
#include "sandbox/views/readers.h"

// The block style that tools write. With an anchor, a tag or a nested flow, a value's name cannot
// be told from its line, so such a file gets no view.
namespace safehouse::views {
namespace {

// Where the key's colon is, if the line has a key.
size_t FindColon(std::string_view line) {
  size_t at = Contains("\"'", line[0]) ? line.find(line[0], 1) : 0;
  while ((at = line.find(':', at)) != kNowhere && at + 1 < line.size() && line[at + 1] != ' ') ++at;
  return at < line.find(" #") || Contains("\"'", line[0]) ? at : kNowhere;
}

std::string_view WithoutYamlComment(std::string_view value) {
  value = Trim(value);
  if (value.empty() || Contains("\"'#", value[0])) return WithoutComment(value, "#");
  return Trim(value.substr(0, std::min(value.find(" #"), value.find("\t#"))));
}

}  // namespace

View ViewYaml(std::string_view text, const ViewOptions& options) {
  const std::vector<std::string_view> lines = Split(text, '\n');
  std::string view;
  Strings keys;
  std::vector<size_t> columns;  // of those keys
  for (size_t number = 0; number < lines.size(); ++number) {
    const std::string_view whole = lines[number];
    if (Trim(whole).empty() || Trim(whole)[0] == '#' || Trim(whole) == "---") continue;
    size_t column = whole.find_first_not_of(' ');
    while (whole.substr(column).starts_with("- ") && !Trim(whole.substr(column + 1)).empty()) {
      column = whole.find_first_not_of(' ', column + 1);
    }
    const std::string_view margin = whole.substr(0, column);
    const std::string_view line = Trim(whole.substr(column));
    const size_t colon = FindColon(line);
    if (colon == kNowhere && !Contains(margin, '-')) return std::nullopt;
    for (; !columns.empty() && columns.back() >= column; columns.pop_back()) keys.pop_back();
    view += margin;
    if (colon != kNowhere) {
      const std::string_view key = Trim(line.substr(0, colon));
      keys.emplace_back(Unquoted(key));
      if (!IsAsciiWord(keys.back(), "_-./:@*+~") || IsKeyPathTooLong(keys)) return std::nullopt;
      columns.push_back(column);
      view += Cat(Scrubbed(key, {}), ":");
    }
    const std::string_view value = WithoutYamlComment(line.substr(colon + 1));
    if (!value.empty()) {
      const bool is_list = value[0] == '[' && value.ends_with(']') &&
                           value.find(": ") == kNowhere && value.find_first_of("&*") == kNowhere;
      const bool is_open_quote = Contains("\"'", value[0]) && Unquoted(value) == value;
      if (is_open_quote || (Contains("&*!{[", value[0]) && value != "{}" && !is_list))
        return std::nullopt;
      // A value that goes on over more lines is left out whole.
      const size_t first = number;
      const size_t depth = colon == kNowhere ? margin.rfind('-') : column;
      for (size_t next = number + 1; next < lines.size(); ++next) {
        const size_t indent = lines[next].find_first_not_of(' ');
        if (indent == kNowhere || lines[next][indent] == '#') continue;
        if (indent <= depth) break;
        number = next;
      }
      const std::string shown = number == first && !Contains("|>", value[0])
                                    ? ShownQuotedSetting(keys, value, options)
                                    : "";
      view += Cat(colon == kNowhere ? "" : " ", shown.empty() ? "\"\"" : shown);
    }
    view += '\n';
  }
  return view;
}

}  // namespace safehouse::views
