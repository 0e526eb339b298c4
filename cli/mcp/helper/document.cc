#include "cli/mcp/helper/document.h"

#include "lib/base/strings.h"

namespace safehouse::mcp {

const Value* Value::Find(std::string_view name) const {
  if (kind != Kind::kTable) return nullptr;
  const auto found = std::find_if(items.rbegin(), items.rend(),
                                  [&](const Value& item) { return item.key == name; });
  return found == items.rend() ? nullptr : &*found;
}

Result<Value> ParseDocument(Format format, std::string_view text,
                            const std::vector<Strings>& tables) {
  return format == Format::kJson ? ParseJsonDocument(text, tables) : ParseTomlDocument(text);
}

// JSON's own escapes for characters past U+FFFF are not TOML, so those stay as they are.
std::string StringLiteral(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') {
      literal += Cat("\\u00", ToHex({&c, 1}));
      continue;
    }
    if (c == '"' || c == '\\') literal += '\\';
    literal += c;
  }
  return literal + '"';
}

}  // namespace safehouse::mcp
