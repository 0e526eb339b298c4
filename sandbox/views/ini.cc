#include "sandbox/views/credentials.h"
#include "sandbox/views/readers.h"

// The lines of .npmrc, pip.conf, Java's properties, .yarnrc and git's config.
namespace safehouse::views {
namespace {

// Where the key ends: at `=`, at `: `, or at the space before a quoted value as in .yarnrc.
size_t FindSeparator(std::string_view line) {
  if (line.starts_with('"')) return std::min(line.find('"', 1), kNowhere - 1) + 1;
  // Java also ends it at a bare colon, which npm has inside its keys.
  const std::string_view name = line.substr(0, line.find(':'));
  if (name != line && IsAsciiWord(name, "_-.") && NamesCredential(name)) return name.size();
  return std::min(
      {line.find('='), line.find(": "), line.find(" \""), line.find(" true"), line.find(" false")});
}

// A comment needs a space before it if it would otherwise cut a password off from its `@`.
std::string_view WithoutIniComment(std::string_view value) {
  const std::string_view cut = WithoutComment(value, "#;");
  const std::string_view rest = Trim(value).substr(cut.size());
  if (rest.empty() || Contains(" \t", rest[0]) || !Contains(rest, '@')) return cut;
  return Trim(value).substr(0, std::min(Trim(value).find(" #"), Trim(value).find(" ;")));
}

}  // namespace

View ViewIni(std::string_view text, bool is_git, const ViewOptions& options) {
  std::string view;
  Strings keys{"", ""};  // the section and the key
  size_t key_indent = kNowhere;
  while (!text.empty()) {
    const std::string_view statement = TakeStatement(text);
    const std::string_view line = Trim(statement);
    if (line.empty() || Contains("#;!", line[0])) continue;
    const size_t indent = statement.find_first_not_of(" \t");
    const std::string_view margin = statement.substr(0, indent);
    if (line[0] == '[') {
      const std::string_view header = line.substr(0, line.rfind(']', line.find_first_of("#;")) + 1);
      keys = {std::string(header), ""};
      if (header.empty() || IsKeyPathTooLong(keys)) return std::nullopt;
      key_indent = kNowhere;
      view += Cat("[", Scrubbed(header.substr(1, header.size() - 2), {}), "]\n");
      continue;
    }
    // pip takes a list as indented lines.
    if (!is_git && key_indent != kNowhere && indent > key_indent) {
      const std::string_view item = WithoutIniComment(line);
      if (item.find("://") != kNowhere || (IsAsciiWord(item, ".-:") && Contains(item, '.'))) {
        view += Cat(margin, ShownSetting(keys, item, options), "\n");
        continue;
      }
      if (NamesCredential(keys[1])) continue;
    }
    const size_t separator = std::min(FindSeparator(line), line.size());
    const std::string_view key = Trim(line.substr(0, separator));
    const size_t start = std::min(line.find_first_not_of(" \t=:", separator), line.size());
    const std::string_view between = line.substr(key.size(), start - key.size());
    // In git's config a name alone is a switch.
    const bool is_understood = between.empty() ? is_git && IsAsciiWord(key, "-") && key.size() < 16
                                               : std::ranges::count(between, '=') < 2 &&
                                                     IsAsciiWord(Unquoted(key), "_-./:@[]~%+*");
    if (!is_understood || LooksRandom(key.substr(0, key.find_first_of(".:")))) continue;
    keys[1] = Unquoted(key);
    if (IsKeyPathTooLong(keys)) return std::nullopt;
    key_indent = indent;
    // There `header` is a part of the screen, and `pin` a name of the user's own.
    const bool goes_by_value =
        is_git && std::ranges::any_of(Split("[alias [color [delta [pager", ' '),
                                      [&](std::string_view section) {
                                        return ToLower(keys[0]).starts_with(section);
                                      });
    std::string shown = ShownQuotedSetting(goes_by_value ? Strings() : keys,
                                           WithoutIniComment(line.substr(start)), options);
    // With no value at all, the key may be the tail of a secret that ends in `=`.
    if (start == line.size() && !between.empty() && ToLower(key) != key) continue;
    // An odd backslash would join the next line.
    while (shown.ends_with('\\')) shown.pop_back();
    view += Cat(margin, Scrubbed(key, {}), between, shown, "\n");
  }
  return view;
}

}  // namespace safehouse::views
