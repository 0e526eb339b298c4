#include "lib/base/json.h"

#include <nlohmann/json.hpp>

namespace safehouse {

std::string JsonString(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true,
                                   nlohmann::json::error_handler_t::replace);
}

JsonObject& JsonObject::Text(std::string_view key, std::string_view value) {
  return Member(key, JsonString(value));
}

JsonObject& JsonObject::Number(std::string_view key, int64_t value) {
  return Member(key, std::to_string(value));
}

JsonObject& JsonObject::Bool(std::string_view key, bool value) {
  return Member(key, value ? "true" : "false");
}

JsonObject& JsonObject::Null(std::string_view key) { return Member(key, "null"); }

JsonObject& JsonObject::Object(std::string_view key, const JsonObject& value) {
  return Member(key, value.Render());
}

JsonObject& JsonObject::Objects(std::string_view key, const std::vector<JsonObject>& values) {
  Strings encoded;
  for (const JsonObject& value : values) encoded.push_back(value.Render());
  return Member(key, Cat("[", Join(encoded, ","), "]"));
}

JsonObject& JsonObject::Member(std::string_view key, std::string_view encoded) {
  members_ += Cat(members_.empty() ? "" : ",", JsonString(key), ":", encoded);
  return *this;
}

}  // namespace safehouse
