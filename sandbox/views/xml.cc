#include "sandbox/views/credentials.h"
#include "sandbox/views/readers.h"

// Elements, attributes and text, as in Maven's and NuGet's settings. A file with a DOCTYPE gets no
// view, since an entity could hold a secret under any name.
namespace safehouse::views {
namespace {

// Takes all up to `end`, and `end` too, off `text`.
std::optional<std::string_view> TakeUpTo(std::string_view& text, std::string_view end) {
  const size_t at = text.find(end);
  if (at == kNowhere) return std::nullopt;
  const std::string_view taken = text.substr(0, at);
  text.remove_prefix(at + end.size());
  return taken;
}

// Copies a start tag, of which `<` has been taken, and adds its name to `open` unless it is empty.
bool CopyTag(std::string_view& text, Strings& open, const ViewOptions& options, std::string& view) {
  const std::string_view name = text.substr(0, text.find_first_of(" \t\n/>"));
  open.emplace_back(name);
  if (!IsAsciiWord(name, "_-.:") || IsKeyPathTooLong(open)) return false;
  text.remove_prefix(name.size());
  std::vector<std::pair<std::string, std::string_view>> attributes;
  for (text = Trim(text); !text.starts_with('>') && !text.starts_with("/>"); text = Trim(text)) {
    const std::string_view key = Trim(TakeUpTo(text, "=").value_or(""));
    text = Trim(text);
    if (!IsAsciiWord(key, "_-.:") || text.empty() || !Contains("\"'", text[0])) return false;
    const size_t end = text.find(text[0], 1);
    if (end == kNowhere) return false;
    attributes.emplace_back(key, text.substr(0, end + 1));
    text.remove_prefix(end + 1);
  }
  // In <add key="Password" value="...">, one attribute names the other.
  const auto label = std::ranges::find_if(attributes, [](const auto& attribute) {
    return attribute.first == "key" || attribute.first == "name";
  });
  view += Cat("<", name);
  for (const auto& [key, value] : attributes) {
    Strings keys = open;
    keys.emplace_back(key == "value" && label != attributes.end() ? Unquoted(label->second) : key);
    if (IsKeyPathTooLong(keys)) return false;
    const bool is_label = label != attributes.end() && key == label->first;
    const std::string shown = ShownQuotedSetting(is_label ? Strings() : keys, value, options);
    // NuGet rejects a whole file for one empty password.
    const bool was_emptied = Unquoted(shown).empty() && !Unquoted(value).empty();
    view += Cat(" ", key, "=", was_emptied ? "\"redacted\"" : shown);
  }
  view += text[0] == '/' ? "/>" : ">";
  if (text[0] == '/') open.pop_back();
  TakeUpTo(text, ">");
  return true;
}

}  // namespace

View ViewXml(std::string_view text, const ViewOptions& options) {
  std::string view;
  Strings open;
  std::string content;  // since the last tag; a comment does not end it
  while (const auto before = TakeUpTo(text, "<")) {
    content += *before;
    if (text.starts_with("!--") || text.starts_with('?')) {
      if (!TakeUpTo(text, text[0] == '?' ? "?>" : "-->")) return std::nullopt;
    } else if (text.starts_with("![CDATA[")) {
      const auto data = TakeUpTo(text, "]]>");
      if (!data) return std::nullopt;
      for (const char letter : data->substr(8)) {
        content += letter == '<' ? "&lt;" : letter == '&' ? "&amp;" : std::string(1, letter);
      }
    } else if (text.starts_with('/')) {
      if (open.empty() || Trim(TakeUpTo(text, ">").value_or("/").substr(1)) != open.back())
        return std::nullopt;
      const bool is_leaf = !view.ends_with("/>") && view[view.rfind('<') + 1] != '/';
      if (!is_leaf && !Trim(content).empty()) return std::nullopt;
      view += Cat(is_leaf ? ShownSetting(open, Trim(content), options) : content, "</", open.back(),
                  ">");
      open.pop_back();
      content.clear();
    } else {
      if (!Trim(content).empty()) return std::nullopt;
      view += view.empty() ? "" : content;
      content.clear();
      if (!CopyTag(text, open, options, view)) return std::nullopt;
    }
  }
  if (!open.empty() || !Trim(content).empty() || !Trim(text).empty()) return std::nullopt;
  return view + "\n";
}

}  // namespace safehouse::views
