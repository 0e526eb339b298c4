#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/strings.h"

// Another program's configuration file, parsed with the place of every value, so that one value
// can be changed and every other byte kept.
namespace safehouse::mcp {

enum class Format { kJson, kToml };

inline constexpr size_t kMaxDepth = 100;

struct Value {
  enum class Kind { kOther, kText, kArray, kTable };

  Kind kind = Kind::kOther;
  std::string key;  // in its parent table
  std::string text;
  std::vector<Value> items;
  // Byte offsets. A TOML table has them only if it is inline.
  size_t begin = 0;
  size_t end = 0;

  // Of repeated keys the last counts, as in JavaScript.
  const Value* Find(std::string_view name) const;
};

// JSON may have comments and trailing commas, as VS Code's does. Errors name the line.
// Given `tables`, as in ConfigFile, it keeps only what leads to them or lies in them.
Result<Value> ParseJsonDocument(std::string_view text, const std::vector<Strings>& tables = {});
Result<Value> ParseTomlDocument(std::string_view text);
Result<Value> ParseDocument(Format format, std::string_view text,
                            const std::vector<Strings>& tables = {});

}  // namespace safehouse::mcp
