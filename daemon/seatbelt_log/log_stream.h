#pragma once

#include <memory>
#include <string>

#include "lib/base/process.h"

namespace safehouse {

// A running `log stream`. Destroying it ends the process.
class LogStream {
 public:
  static Result<std::unique_ptr<LogStream>> Start(const std::string& log_program);
  LogStream(pid_t pid, UniqueFd output) : pid_(pid), output_(std::move(output)) {}
  LogStream(const LogStream&) = delete;
  LogStream& operator=(const LogStream&) = delete;
  ~LogStream();

  int descriptor() const { return output_.get(); }

  // Call when the descriptor is readable. Once the process has ended, fails with its last words.
  Result<Strings> ReadLines();

 private:
  pid_t pid_;
  UniqueFd output_;
  std::string unfinished_;
  std::string last_remark_;
};

}  // namespace safehouse
