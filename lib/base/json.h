#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/strings.h"

namespace safehouse {

// A JSON string in pure ASCII. Invalid UTF-8 becomes U+FFFD.
std::string JsonString(std::string_view text);

// Writes one object on one line, keys in the order given. Keeps the JSON library's large header
// out of the many files that only print.
class JsonObject {
 public:
  JsonObject& Text(std::string_view key, std::string_view value);
  JsonObject& Number(std::string_view key, std::integral auto value) {
    return Member(key, Cat(value));
  }
  JsonObject& Bool(std::string_view key, bool value);
  JsonObject& Null(std::string_view key);
  JsonObject& TimeOrNull(std::string_view key, int64_t micros);  // null for 0
  JsonObject& Object(std::string_view key, const JsonObject& value);
  JsonObject& Objects(std::string_view key, const std::vector<JsonObject>& values);

  template <typename Range>
  JsonObject& Texts(std::string_view key, const Range& values) {
    return Member(key, Cat("[", Join(Mapped(values, JsonString), ","), "]"));
  }

  std::string Render() const { return Cat("{", members_, "}"); }

 private:
  JsonObject& Member(std::string_view key, std::string_view encoded);

  std::string members_;
};

}  // namespace safehouse
