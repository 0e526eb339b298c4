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

}  // namespace safehouse::mcp
