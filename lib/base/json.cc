#include "lib/base/json.h"

#include <nlohmann/json.hpp>

#include "lib/base/clock.h"

namespace safehouse {

std::string JsonString(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true,
                                   nlohmann::json::error_handler_t::replace);
}

JsonObject& JsonObject::Text(std::string_view key, std::string_view value) {
  return Member(key, JsonString(value));
}

JsonObject& JsonObject::TimeOrNull(std::string_view key, int64_t micros) {
  return micros == 0 ? Null(key) : Text(key, FormatTimestamp(micros));
}

JsonObject& JsonObject::Bool(std::string_view key, bool value) {
  return Member(key, value ? "true" : "false");
}

JsonObject& JsonObject::Null(std::string_view key) { return Member(key, "null"); }

JsonObject& JsonObject::Object(std::string_view key, const JsonObject& value) {
  return Member(key, value.Render());
}

JsonObject& JsonObject::Objects(std::string_view key, const std::vector<JsonObject>& values) {
  return Member(key, Cat("[", Join(Mapped(values, &JsonObject::Render), ","), "]"));
}

JsonObject& JsonObject::Member(std::string_view key, std::string_view encoded) {
  members_ += Cat(members_.empty() ? "" : ",", JsonString(key), ":", encoded);
  return *this;
}

}  // namespace safehouse
