#include "daemon/approvals/grants/toml_edit.h"

#include <toml++/toml.h>

#include "lib/base/strings.h"
#include "lib/base/toml_depth.h"
#include "lib/policy/policy_entry.h"

namespace safehouse {
namespace {

std::optional<toml::table> ParseIfValid(std::string_view text) {
  if (FindDeepToml(text)) return std::nullopt;
  try {
    return toml::parse(text);
  } catch (const toml::parse_error&) {
    return std::nullopt;
  }
}

std::string TextOf(const ListEntry& entry) {
  const std::string quoted = TomlString(entry.value);
  return entry.is_private_host ? Cat("{ host = ", quoted, ", private = true }") : quoted;
}

// Proposes places for the entry. The parser drops comments, so these work on the text.
class EntryPlacer {
 public:
  EntryPlacer(std::string_view text, const ListEntry& entry)
      : text_(text),
        entry_(entry),
        quoted_(TextOf(entry)),
        newline_(text.find("\r\n") == text.npos ? "\n" : "\r\n") {}

  Strings InList(const toml::array& list) const {
    const size_t open = Offset(list.source().begin);
    const size_t after_items = list.empty() ? open + 1 : Offset(list.back().source().end);
    bool separated = list.empty();
    size_t close = after_items;
    for (; close < text_.size() && text_[close] != ']'; ++close) {
      if (text_[close] == '#') close = std::min(text_.find('\n', close), text_.size() - 1);
      separated = separated || text_[close] == ',';
    }
    if (close >= text_.size()) return {};
    const std::string beside_last = Inserted(after_items, list.empty() ? quoted_ : ", " + quoted_);
    if (LineStart(close) <= after_items) return {beside_last};
    const size_t line = list.empty() ? open : LineStart(Offset(list.back().source().begin));
    const std::string_view indent =
        line <= open ? "  " : text_.substr(line, text_.find_first_not_of(" \t", line) - line);
    std::string edited = Inserted(LineStart(close), Cat(indent, quoted_, ",", newline_));
    if (!separated) edited.insert(after_items, ",");
    return {edited, beside_last};
  }

  // The table may have a header, be inline, or exist only through dotted keys or a subtable.
  Strings InTable(const toml::table& table) const {
    const size_t start = Offset(table.source().begin);
    if (table.is_inline()) {
      return {Inserted(start + 1, Cat(" ", Assignment(), table.empty() ? " " : ","))};
    }
    const size_t line_end = text_.find('\n', start);
    return {line_end == text_.npos ? Cat(text_, newline_, Assignment(), newline_)
                                   : Inserted(line_end + 1, Assignment() + newline_),
            InNewTable(),
            Inserted(LineStart(start), Cat(entry_.table, ".", Assignment(), newline_))};
  }

  // Below the comments that open the file, and above its first key or table.
  std::string AtTop() const {
    size_t at = 0;
    while (text_.substr(at).starts_with('#') && text_.find('\n', at) != text_.npos) {
      at = text_.find('\n', at) + 1;
    }
    return Inserted(at, Assignment() + newline_);
  }

  std::string InNewTable() const {
    const bool has_open_line = !text_.empty() && !text_.ends_with('\n');
    return Cat(text_, has_open_line ? newline_ : "", text_.empty() ? "" : newline_, "[",
               entry_.table, "]", newline_, Assignment(), newline_);
  }

 private:
  std::string Assignment() const { return Cat(entry_.key, " = [", quoted_, "]"); }

  std::string Inserted(size_t at, std::string_view piece) const {
    return std::string(text_).insert(std::min(at, text_.size()), piece);
  }

  size_t LineStart(size_t at) const { return at == 0 ? 0 : text_.rfind('\n', at - 1) + 1; }

  // The parser counts columns in characters.
  size_t Offset(toml::source_position position) const {
    size_t at = 0;
    for (uint32_t line = 1; line < position.line; ++line) at = text_.find('\n', at) + 1;
    for (uint32_t column = 1; column < position.column && at < text_.size(); ++column) {
      do {
        ++at;
      } while (at < text_.size() && (text_[at] & 0xC0) == 0x80);
    }
    return at;
  }

  std::string_view text_;
  const ListEntry& entry_;
  std::string quoted_;
  std::string newline_;
};

}  // namespace

Result<std::string> AddListEntry(std::string_view text, const ListEntry& entry) {
  const std::string_view body = WithoutByteOrderMark(text);
  const auto give_up = [&] {
    return Fail("cannot find the place for the grant in that file",
                Cat("add ", TextOf(entry), " to `", entry.key, "`",
                    entry.table.empty() ? "" : Cat(" under [", entry.table, "]")));
  };
  std::optional<toml::table> document = ParseIfValid(body);
  if (!document) return give_up();
  const EntryPlacer placer(body, entry);
  const toml::table private_host{{"host", entry.value}, {"private", true}};
  Strings proposals;
  const bool at_top = entry.table.empty();
  const auto present = at_top ? (*document)[entry.key] : (*document)[entry.table][entry.key];
  if (const toml::array* list = present.as_array()) {
    const auto is_entry = [&](const toml::node& item) {
      if (entry.is_private_host) return item.is_table() && *item.as_table() == private_host;
      return item.value<std::string>() == entry.value;
    };
    if (std::any_of(list->begin(), list->end(), is_entry)) return std::string(text);
    proposals = placer.InList(*list);
  } else if (at_top) {
    proposals = {placer.AtTop()};
  } else if (const toml::table* table = (*document)[entry.table].as_table()) {
    proposals = placer.InTable(*table);
  } else {
    proposals = {placer.InNewTable()};
  }

  toml::table* table =
      at_top ? &*document : document->emplace<toml::table>(entry.table).first->second.as_table();
  toml::array* list =
      table ? table->emplace<toml::array>(entry.key).first->second.as_array() : nullptr;
  if (list == nullptr) return give_up();
  entry.is_private_host ? list->push_back(private_host) : list->push_back(entry.value);
  for (const std::string& proposal : proposals) {
    if (ParseIfValid(proposal) == document)
      return Cat(text.substr(0, text.size() - body.size()), proposal);
  }
  return give_up();
}

}  // namespace safehouse
