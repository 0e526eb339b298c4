#include "daemon/seatbelt_log/log_stream.h"

#include <csignal>

#include "lib/base/unix_socket.h"

namespace safehouse {
namespace {

constexpr size_t kMaxLogLineBytes = size_t{64} << 10;

}  // namespace

Result<std::unique_ptr<LogStream>> LogStream::Start(const std::string& log_program) {
  auto [ours, theirs] = TRY(MakeSocketPair());
  const pid_t pid =
      TRY(StartProcess({.arguments = {log_program, "stream", "--style", "ndjson", "--predicate",
                                      R"(processID == 0 AND senderImagePath CONTAINS "/Sandbox")"},
                        .directory = "/",
                        .descriptors = {-1, theirs.get(), theirs.get()}}));
  return std::make_unique<LogStream>(pid, std::move(ours));
}

LogStream::~LogStream() {
  kill(pid_, SIGKILL);
  WaitForExit(pid_);
}

Result<Strings> LogStream::ReadLines() {
  std::string chunk(kMaxLogLineBytes, '\0');
  const ssize_t size =
      RetryOnInterrupt([&] { return read(output_.get(), chunk.data(), chunk.size()); });
  if (size <= 0) {
    if (!unfinished_.empty() && !unfinished_.starts_with('{')) last_remark_ = unfinished_;
    return Fail(last_remark_.empty() ? "it ended" : last_remark_.substr(0, 200));
  }
  unfinished_.append(chunk, 0, static_cast<size_t>(size));
  const auto pieces = Split(unfinished_, '\n');
  Strings lines(pieces.begin(), pieces.end());
  unfinished_ = lines.back().size() > kMaxLogLineBytes ? "" : lines.back();
  lines.pop_back();
  for (const std::string& line : lines) {
    const bool is_remark =
        !line.empty() && !line.starts_with('{') && !line.starts_with("Filtering");
    if (is_remark) last_remark_ = line;
  }
  return lines;
}

}  // namespace safehouse
