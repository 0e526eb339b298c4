#include <toml++/toml.h>

#include "cli/mcp/helper/document.h"
#include "lib/base/strings.h"
#include "lib/base/toml_depth.h"

namespace safehouse::mcp {
namespace {

// toml++ gives a line and a column, which counts characters. Edits need bytes.
class OffsetFinder {
 public:
  explicit OffsetFinder(std::string_view text) {
    size_t at = text.size() - WithoutByteOrderMark(text).size();
    line_starts_.push_back(0);
    for (; at < text.size(); ++at) {
      if ((static_cast<unsigned char>(text[at]) & 0xC0U) != 0x80U) characters_.push_back(at);
      if (text[at] == '\n') line_starts_.push_back(characters_.size());
    }
    characters_.push_back(text.size());
  }

  size_t operator()(const toml::source_position& position) const {
    if (!position || position.line > line_starts_.size()) return characters_.back();
    const size_t character = line_starts_[position.line - 1] + position.column - 1;
    return characters_[std::min(character, characters_.size() - 1)];
  }

 private:
  std::vector<size_t> characters_;   // the offset of each
  std::vector<size_t> line_starts_;  // indexes into those
};

Value FromToml(const toml::node& node, const OffsetFinder& offset, size_t depth) {
  Value value;
  const toml::table* table = node.as_table();
  if (table == nullptr || table->is_inline()) {
    value.begin = offset(node.source().begin);
    value.end = offset(node.source().end);
  }
  if (const auto* text = node.as_string()) {
    value.kind = Value::Kind::kText;
    value.text = text->get();
  } else if (node.is_array() && depth < kMaxDepth) {
    value.kind = Value::Kind::kArray;
    for (const auto& item : *node.as_array())
      value.items.push_back(FromToml(item, offset, depth + 1));
  } else if (table != nullptr && depth < kMaxDepth) {
    value.kind = Value::Kind::kTable;
    for (const auto& [key, item] : *table) {
      value.items.emplace_back(FromToml(item, offset, depth + 1)).key = key.str();
    }
  }
  return value;
}

}  // namespace

Result<Value> ParseTomlDocument(std::string_view text) {
  if (const auto line = FindDeepToml(text, kMaxDepth / 4)) {
    return Fail(Cat("line ", *line, ": nested too deeply"));
  }
  try {
    return FromToml(toml::parse(text), OffsetFinder(text), 0);
  } catch (const toml::parse_error& error) {
    return Fail(Cat("line ", error.source().begin.line, ": not valid TOML"));
  }
}

}  // namespace safehouse::mcp
