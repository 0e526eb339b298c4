#pragma once

#include <memory>
#include <string>
#include <vector>

#include "daemon/seatbelt_log/report.h"
#include "lib/base/process.h"

namespace safehouse {

// A running `log` that prints Seatbelt's reports. Destroying it ends the process.
class LogStream {
 public:
  // `log stream`: what is logged from some moment after its start.
  static Result<std::unique_ptr<LogStream>> Live(const std::string& log_program);
  // `log show`: what has been logged since that time.
  static Result<std::unique_ptr<LogStream>> Stored(const std::string& log_program,
                                                   int64_t since_micros);

  LogStream(pid_t pid, UniqueFd output) : pid_(pid), output_(std::move(output)) {}
  LogStream(const LogStream&) = delete;
  LogStream& operator=(const LogStream&) = delete;
  ~LogStream();

  int descriptor() const { return output_.get(); }

  // Call when the descriptor is readable. Once the process has ended, fails with its last words.
  Result<std::vector<SeatbeltReport>> ReadReports();

  // True once it has ended with status 0.
  bool succeeded() const { return status_ == 0; }

 private:
  pid_t pid_;
  UniqueFd output_;
  std::optional<int> status_;
  std::string unfinished_;
  std::string last_remark_;
};

}  // namespace safehouse
