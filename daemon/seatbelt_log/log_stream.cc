#include "daemon/seatbelt_log/log_stream.h"

#include <csignal>

#include "lib/base/clock.h"
#include "lib/base/unix_socket.h"

namespace safehouse {
namespace {

constexpr size_t kMaxLogLineBytes = size_t{64} << 10;

Result<std::unique_ptr<LogStream>> StartLog(Strings arguments) {
  arguments.insert(arguments.end(), {"--style", "ndjson", "--predicate",
                                     R"(processID == 0 AND senderImagePath CONTAINS "/Sandbox")"});
  auto [ours, theirs] = TRY(MakeSocketPair());
  const pid_t pid = TRY(StartProcess({.arguments = std::move(arguments),
                                      .directory = "/",
                                      .descriptors = {-1, theirs.get(), theirs.get()}}));
  return std::make_unique<LogStream>(pid, std::move(ours));
}

}  // namespace

Result<std::unique_ptr<LogStream>> LogStream::Live(const std::string& log_program) {
  return StartLog({log_program, "stream"});
}

Result<std::unique_ptr<LogStream>> LogStream::Stored(const std::string& log_program,
                                                     int64_t since_micros) {
  const std::string utc = FormatTimestamp(since_micros);
  return StartLog(
      {log_program, "show", "--start", Cat(utc.substr(0, 10), " ", utc.substr(11, 8), "+0000")});
}

LogStream::~LogStream() {
  if (status_) return;
  kill(pid_, SIGKILL);
  WaitForExit(pid_);
}

Result<std::vector<SeatbeltReport>> LogStream::ReadReports() {
  std::string chunk(kMaxLogLineBytes, '\0');
  const ssize_t size =
      RetryOnInterrupt([&] { return read(output_.get(), chunk.data(), chunk.size()); });
  if (size <= 0) {
    if (size == 0) status_ = WaitForExit(pid_);
    if (!unfinished_.empty() && !unfinished_.starts_with('{')) last_remark_ = unfinished_;
    return Fail(last_remark_.empty() ? "it ended" : last_remark_.substr(0, 200));
  }
  unfinished_.append(chunk, 0, static_cast<size_t>(size));
  const auto pieces = Split(unfinished_, '\n');
  Strings lines(pieces.begin(), pieces.end());
  unfinished_ = lines.back().size() > kMaxLogLineBytes ? "" : lines.back();
  lines.pop_back();
  std::vector<SeatbeltReport> reports;
  for (const std::string& line : lines) {
    if (auto report = ParseLogLine(line)) reports.push_back(std::move(*report));
    const bool is_remark =
        !line.empty() && !line.starts_with('{') && !line.starts_with("Filtering");
    if (is_remark) last_remark_ = line;
  }
  return reports;
}

}  // namespace safehouse
