#include "lib/compiler/toml_value.h"

#include <toml++/toml.h>

#include <chrono>

#include "lib/base/quoting.h"
#include "lib/base/toml_depth.h"

namespace safehouse {
namespace {

constexpr size_t kMaxTextBytes = 4096;
constexpr const char* kWriteADate = "write a day that exists, as 2027-03-01, without quotes";

TomlValue ConvertNode(const toml::node& node, std::string_view key) {
  TomlValue value;
  value.key = key;
  value.line = node.source().begin.line;
  if (const auto* text = node.as_string()) {
    value.type = TomlValue::Type::kString;
    value.text = text->get();
  } else if (const auto* integer = node.as_integer()) {
    value.type = TomlValue::Type::kInteger;
    value.number = integer->get();
  } else if (const auto* boolean = node.as_boolean()) {
    value.type = TomlValue::Type::kBoolean;
    value.number = boolean->get() ? 1 : 0;
  } else if (const auto* date = node.as_date()) {
    const std::chrono::sys_days day(std::chrono::year(date->get().year) / int{date->get().month} /
                                    int{date->get().day});
    value.type = TomlValue::Type::kDate;
    value.number = day.time_since_epoch().count();
  } else if (const auto* array = node.as_array()) {
    value.type = TomlValue::Type::kArray;
    for (const toml::node& item : *array) value.items.push_back(ConvertNode(item, key));
  } else if (const auto* table = node.as_table()) {
    value.type = TomlValue::Type::kTable;
    for (const auto& [name, member] : *table) value.items.push_back(ConvertNode(member, name));
    std::ranges::stable_sort(value.items, {}, &TomlValue::line);
  }
  return value;
}

std::string_view TypeName(TomlValue::Type type) {
  constexpr std::array<std::string_view, 7> kNames{
      "a string", "an integer", "true or false",       "a list",
      "a table",  "a date",     "a time or a fraction"};
  return kNames.at(static_cast<size_t>(type));
}

}  // namespace

const TomlValue* TomlValue::Find(std::string_view name) const {
  const auto found = std::ranges::find(items, name, &TomlValue::key);
  return found == items.end() ? nullptr : &*found;
}

Result<TomlValue> ParseToml(std::string_view source, std::string_view content) {
  if (content.size() > kMaxPolicyBytes) {
    return Fail(Cat(source, ": larger than 1 MiB"), "use patterns instead of long lists");
  }
  if (content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF")) {
    return Fail(Cat(source, ":1: the file is in UTF-16"), "save it as UTF-8");
  }
  content = WithoutByteOrderMark(content);
  if (const auto line = FindDeepToml(content)) {
    return Fail(Cat(source, ":", *line, ": nested too deeply"),
                "look for a missing bracket or quote");
  }
  try {
    return ConvertNode(toml::parse(content), {});
  } catch (const toml::parse_error& error) {
    return Fail(Cat(source, ":", error.source().begin.line, ": ", error.description()),
                error.description().find("parsing date") != std::string_view::npos
                    ? kWriteADate
                    : "correct the TOML; strings need straight quotes, and lists need commas");
  }
}

Failure TomlChecker::At(const TomlValue& value, std::string_view cause, std::string fix) const {
  return Fail(Cat(source_, ":", std::max(value.line, 1U), ": ", cause), std::move(fix));
}

Failure TomlChecker::UnknownKey(const TomlValue& member, std::string_view table,
                                const Strings& known) const {
  return At(member,
            Cat("unknown key `", member.key.substr(0, 80), "`",
                table.empty() ? "" : Cat(" in [", table, "]")),
            SuggestName(member.key, known, Cat("the keys here are: ", Join(known, ", "))));
}

Result<> TomlChecker::Expect(const TomlValue& value, TomlValue::Type type) const {
  if (value.type == type) return {};
  const bool lacks_brackets =
      type == TomlValue::Type::kArray && value.type == TomlValue::Type::kString;
  return At(value, Cat("`", value.key, "` takes ", TypeName(type), ", not ", TypeName(value.type)),
            lacks_brackets ? Cat("write ", value.key, " = [\"", value.text.substr(0, 80), "\"]")
                           : Cat("give it ", TypeName(type)));
}

Result<> TomlChecker::ExpectTable(const TomlValue& value, const Strings& known) const {
  TRY(Expect(value, TomlValue::Type::kTable));
  for (const TomlValue& member : value.items) {
    if (!Contains(known, member.key)) return UnknownKey(member, value.key, known);
  }
  return {};
}

Result<const TomlValue*> TomlChecker::Required(const TomlValue& table,
                                               std::string_view name) const {
  if (const TomlValue* member = table.Find(name)) return member;
  return At(table, Cat("`", name, "` is missing"), Cat("add ", name, " = ..."));
}

Result<std::string> TomlChecker::Text(const TomlValue& value) const {
  TRY(Expect(value, TomlValue::Type::kString));
  if (value.text.size() > kMaxTextBytes) {
    return At(value, Cat("a value of `", value.key, "` is longer than 4096 bytes"), "shorten it");
  }
  if (HasControlCharacter(value.text)) {
    return At(value, Cat("a value of `", value.key, "` holds a control character"),
              "keep it on one line; in double quotes a backslash starts an escape");
  }
  return value.text;
}

Result<Strings> TomlChecker::Texts(const TomlValue& value) const {
  TRY(Expect(value, TomlValue::Type::kArray));
  Strings texts;
  for (const TomlValue& item : value.items) texts.push_back(TRY(Text(item)));
  return texts;
}

Result<Strings> TomlChecker::TextOrTexts(const TomlValue& value) const {
  if (value.type == TomlValue::Type::kArray) return Texts(value);
  return Strings{TRY(Text(value))};
}

Result<bool> TomlChecker::Flag(const TomlValue& value) const {
  TRY(Expect(value, TomlValue::Type::kBoolean));
  return value.number != 0;
}

Result<int64_t> TomlChecker::Day(const TomlValue& value) const {
  if (value.type == TomlValue::Type::kDate) return value.number;
  return At(value, Cat("`", value.key, "` takes a date, not ", TypeName(value.type)), kWriteADate);
}

Result<int64_t> TomlChecker::Number(const TomlValue& value, int64_t least, int64_t most) const {
  TRY(Expect(value, TomlValue::Type::kInteger));
  if (value.number >= least && value.number <= most) return value.number;
  return At(value, Cat("`", value.key, "` is out of range"),
            Cat("choose a number from ", least, " to ", most));
}

std::string SuggestName(std::string_view typed, const Strings& known, std::string fallback) {
  const std::string nearest = NearestName(typed.substr(0, 80), known);
  return nearest.empty() ? std::move(fallback) : Cat("did you mean `", nearest, "`?");
}

}  // namespace safehouse
