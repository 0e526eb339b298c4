#include "lib/base/clock.h"

#include <array>
#include <ctime>

#include "lib/base/strings.h"

namespace safehouse {

int64_t NowMicros() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return int64_t{now.tv_sec} * 1'000'000 + now.tv_nsec / 1'000;
}

std::string FormatTimestamp(int64_t micros) {
  const time_t seconds = micros / 1'000'000;
  tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S", &parts);
  return Cat(text.data(), ".", std::to_string(1000 + micros / 1000 % 1000).substr(1), "Z");
}

}  // namespace safehouse
