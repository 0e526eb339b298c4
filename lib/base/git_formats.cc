#include "lib/base/git_formats.h"

#include "lib/base/strings.h"

namespace safehouse {

std::optional<std::string_view> TakeGitBlob(std::string_view& output) {
  const std::string_view header = output.substr(0, output.find('\n'));
  output.remove_prefix(std::min(header.size() + 1, output.size()));
  const std::vector<std::string_view> fields = Split(header, ' ');
  const auto size = fields.size() == 3 ? ParseInteger(fields[2]) : std::nullopt;
  if (!size || *size < 0 || static_cast<size_t>(*size) >= output.size()) return std::nullopt;
  const std::string_view content = output.substr(0, static_cast<size_t>(*size));
  output.remove_prefix(content.size() + 1);
  return fields[1] == "blob" ? std::optional(content) : std::nullopt;
}

std::string_view GitPointerIn(std::string_view content, std::string_view prefix) {
  content = content.substr(0, content.find_last_not_of("\r\n") + 1);
  content = content.substr(0, content.find('\0'));
  return content.starts_with(prefix) ? content.substr(prefix.size()) : "";
}

size_t FindColonAfterHost(std::string_view text) {
  const size_t bracket = text.find('[');
  return text.find(':', bracket < text.find(':') ? text.find(']', bracket) : 0);
}

std::vector<GitTreeEntry> ParseGitTree(std::string_view listing) {
  std::vector<GitTreeEntry> entries;
  for (const std::string_view line : Split(listing, '\0')) {
    if (line.empty()) continue;
    // MODE TYPE OBJECT SIZE<tab>PATH
    const size_t tab = line.find('\t');
    const std::string path(line.substr(tab + 1));
    const Strings fields = SplitList(line.substr(0, tab), ' ');
    const int64_t size = fields.size() == 4 ? ParseInteger(fields[3]).value_or(-1) : -1;
    entries.push_back(size >= 0 && fields[0].starts_with("100")
                          ? GitTreeEntry{path, true, fields[2], static_cast<size_t>(size)}
                          : GitTreeEntry{path});
  }
  return entries;
}

}  // namespace safehouse
