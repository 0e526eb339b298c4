#include "cli/common/query_options.h"

#include <ctime>

#include "cli/common/session_calls.h"
#include "lib/base/clock.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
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

// In local time, as lists print it: "14:02", "14:02:11", or either after a date and a space.
// Without a date it is the latest such time that has passed.
std::optional<int64_t> ParseClockMicros(const std::string& text) {
  for (const std::string_view format :
       {"%H:%M", "%H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S"}) {
    const std::time_t now = NowMicros() / kMicrosPerSecond;
    std::tm time{};
    localtime_r(&now, &time);
    time.tm_sec = 0;
    const char* end = strptime(text.c_str(), std::string(format).c_str(), &time);
    if (end == nullptr || *end != '\0') continue;
    time.tm_isdst = -1;
    if (!format.starts_with("%Y") && mktime(&time) > now) --time.tm_mday;
    time.tm_isdst = -1;
    return mktime(&time) * kMicrosPerSecond;
  }
  return std::nullopt;
}

Result<int64_t> TimeOf(const Arguments& arguments, std::string_view option) {
  const auto text = arguments.Last(option);
  if (!text) return 0;
  if (const auto age = ParseAgeSeconds(*text)) return NowMicros() - *age * kMicrosPerSecond;
  if (const auto time = ParseRfc3339Micros(*text)) return *time;
  if (const auto time = ParseClockMicros(*text)) return *time;
  return Fail(
      Cat("--", option, ": `", *text, "` is no time"),
      "write an age such as 30s, 10m, 2h or 7d, or a time such as 14:02 or 2030-01-31T09:00:00Z");
}

}  // namespace

Result<int64_t> SinceOf(const Arguments& arguments) { return TimeOf(arguments, "since"); }
Result<int64_t> UntilOf(const Arguments& arguments) { return TimeOf(arguments, "until"); }

Result<std::string> AsLogged(const std::string& path, const std::string& home) {
  const std::string expanded = ExpandHome(path, home);
  const std::string base = expanded.starts_with('/') ? "/" : TRY(RealPath("."));
  return RealPath(expanded).value_or(NormalizePath(expanded, base));
}

Result<std::string> DirectoryOf(const Arguments& arguments) {
  const auto directory = arguments.Last("dir");
  return directory ? AsLogged(*directory, TRY(FindLocations()).home) : "";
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
