#pragma once

#include <unistd.h>

#include <chrono>
#include <string>

#include "lib/base/files.h"

namespace safehouse {

// A line on the terminal for a search that keeps a launch waiting. It is erased afterwards.
class SearchProgress {
 public:
  using Clock = std::chrono::steady_clock;

  explicit SearchProgress(std::string_view sought, int fd = STDERR_FILENO,
                          Clock::duration patience = std::chrono::milliseconds(300))
      : sought_(sought), fd_(fd), due_(Clock::now() + patience) {}
  SearchProgress(const SearchProgress&) = delete;
  SearchProgress& operator=(const SearchProgress&) = delete;
  ~SearchProgress() {
    if (shown_ > 0) (void)WriteAll(fd_, Cat('\r', std::string(shown_, ' '), '\r'));
  }

  void CountFolder() {
    ++folders_;
    if (Clock::now() < due_) return;
    due_ = Clock::now() + std::chrono::milliseconds(100);
    const std::string line = Cat("safehouse: looking for ", sought_, " in folder ", folders_);
    if (isatty(fd_) != 0 && WriteAll(fd_, Cat('\r', line))) shown_ = line.size();
  }

 private:
  std::string_view sought_;
  int fd_;
  Clock::time_point due_;
  size_t folders_ = 0;
  size_t shown_ = 0;
};

}  // namespace safehouse
