#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/strings.h"

namespace safehouse {

inline constexpr size_t kMaxPolicyBytes = size_t{1} << 20;

// A parsed TOML document, in the order written. Keeps the parser's large header in one file.
struct TomlValue {
  enum class Type { kString, kInteger, kBoolean, kArray, kTable, kDate, kOther };

  Type type = Type::kOther;
  std::string key;  // for a member of a table
  uint32_t line = 0;
  std::string text;
  int64_t number = 0;  // a boolean is 0 or 1, and a date counts the days since 1970
  std::vector<TomlValue> items;

  const TomlValue* Find(std::string_view name) const;
};

Result<TomlValue> ParseToml(std::string_view source, std::string_view content);

// Checks the shape of values, with errors that name the file and the line.
class TomlChecker {
 public:
  explicit TomlChecker(std::string source) : source_(std::move(source)) {}

  const std::string& source() const { return source_; }

  Failure At(const TomlValue& value, std::string_view cause, std::string fix = {}) const;
  Failure UnknownKey(const TomlValue& member, std::string_view table, const Strings& known) const;

  // Adds the place to an error from elsewhere.
  template <typename T>
  Result<T> Placed(const TomlValue& value, Result<T> result) const {
    return Explained(std::move(result), source_, ":", std::max(value.line, 1U));
  }

  Result<> Expect(const TomlValue& value, TomlValue::Type type) const;
  Result<> ExpectTable(const TomlValue& value, const Strings& known) const;
  Result<const TomlValue*> Required(const TomlValue& table, std::string_view name) const;

  // A string without control characters.
  Result<std::string> Text(const TomlValue& value) const;
  Result<Strings> Texts(const TomlValue& value) const;
  Result<Strings> TextOrTexts(const TomlValue& value) const;
  Result<bool> Flag(const TomlValue& value) const;
  Result<int64_t> Day(const TomlValue& value) const;  // since 1970
  Result<int64_t> Number(const TomlValue& value, int64_t least, int64_t most) const;

 private:
  std::string source_;
};

// "did you mean `x`?" where a known name is close, and otherwise `fallback`.
std::string SuggestName(std::string_view typed, const Strings& known, std::string fallback);

}  // namespace safehouse
