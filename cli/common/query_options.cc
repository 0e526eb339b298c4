#include "cli/common/query_options.h"

#include <ctime>

#include "cli/common/session_calls.h"
#include "lib/base/clock.h"
#include "lib/base/quoting.h"

namespace safehouse {
namespace {

std::optional<int64_t> ParseAgeSeconds(std::string_view text) {
  constexpr std::string_view kUnits = "smhdw";
  constexpr int64_t kSeconds[] = {1, 60, 3600, 86400, 604800};
  const size_t unit = text.empty() ? kUnits.npos : kUnits.find(text.back());
  if (unit == kUnits.npos) return std::nullopt;
  const int64_t number = ParseInteger(text.substr(0, text.size() - 1)).value_or(-1);
  if (number < 0 || number > 10000000) return std::nullopt;
  return number * kSeconds[unit];
}

// A date alone is midnight in UTC.
std::optional<int64_t> ParseRfc3339Micros(const std::string& text) {
  std::tm time{};
  const char* end = strptime(text.c_str(), "%Y-%m-%d", &time);
  if (end != nullptr && *end == '\0') return timegm(&time) * kMicrosPerSecond;
  if (end != nullptr) end = strptime(end, "T%H:%M:%S", &time);
  if (end == nullptr) return std::nullopt;
  int64_t micros = timegm(&time) * kMicrosPerSecond;
  if (*end == '.') {
    for (int64_t place = kMicrosPerSecond / 10; *++end >= '0' && *end <= '9'; place /= 10) {
      micros += (*end - '0') * place;
    }
  }
  if (std::string_view(end) == "Z") return micros;
  const char sign = *end;
  end = sign == '+' || sign == '-' ? strptime(end + 1, "%H:%M", &time) : nullptr;
  if (end == nullptr || *end != '\0') return std::nullopt;
  const int64_t offset = int64_t{time.tm_hour * 60 + time.tm_min} * 60 * kMicrosPerSecond;
  return sign == '+' ? micros - offset : micros + offset;
}

}  // namespace

Result<int64_t> SinceOf(const Arguments& arguments) {
  const auto text = arguments.Last("since");
  if (!text) return 0;
  if (const auto age = ParseAgeSeconds(*text)) return NowMicros() - *age * kMicrosPerSecond;
  if (const auto time = ParseRfc3339Micros(*text)) return *time;
  return Fail(Cat("--since: `", *text, "` is no time"),
              "write an age such as 30s, 10m, 2h or 7d, or a time such as 2030-01-31T09:00:00Z");
}

Result<uint32_t> LimitOf(const Arguments& arguments) {
  const auto text = arguments.Last("limit");
  if (!text) return arguments.Has("json") ? 1000 : 20;
  const int64_t limit = ParseInteger(*text).value_or(-1);
  if (limit < 0 || limit > INT32_MAX) {
    return Fail(Cat("--limit: `", *text, "` is no count"), "write a whole number, or 0 for all");
  }
  return static_cast<uint32_t>(limit);
}

Result<std::string> SessionOf(const Arguments& arguments) {
  const auto session = arguments.Last("session");
  if (session && (session->empty() || !IsValidUtf8(*session))) {
    return Fail("--session needs an id", "write `last`, or see `safehouse sessions`");
  }
  if (session != "last") return session.value_or("");
  DaemonClient daemon = TRY(DaemonClient::Connect());
  return TRY(daemon.Call<v1::SessionRef>("safehouse.v1.Sessions/Find", ReferTo(*session))).id();
}

}  // namespace safehouse
