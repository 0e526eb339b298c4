#include "daemon/server/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>

#include <atomic>

#include "lib/base/files.h"
#include "lib/base/quoting.h"

namespace safehouse {
namespace {

constexpr size_t kOlderLogsKept = 2;

std::atomic<spdlog::logger*> open_logger = nullptr;

}  // namespace

Result<> OpenLog(const std::string& path) {
  try {
    static spdlog::logger logger(
        "safehoused",
        std::make_shared<spdlog::sinks::rotating_file_sink_mt>(path, kMebibyte, kOlderLogsKept));
    logger.set_pattern("%Y-%m-%dT%H:%M:%S.%e%z [%P] %l: %v");
    logger.flush_on(spdlog::level::info);
    open_logger = &logger;
  } catch (const spdlog::spdlog_ex& error) {
    return Fail(error.what(), "make the log writable, or remove it");
  }
  return {};
}

void LogInfo(std::string_view text) {
  if (spdlog::logger* logger = open_logger) logger->log(spdlog::level::info, Printable(text));
}

void LogError(const Error& error) {
  const std::string text = error.fix.empty() ? error.cause : Cat(error.cause, "; fix: ", error.fix);
  if (spdlog::logger* logger = open_logger) logger->log(spdlog::level::err, Printable(text));
}

}  // namespace safehouse
