#pragma once

#include <sys/types.h>

#include <string_view>

#include "lib/base/unique_fd.h"

namespace safehouse::copy {

// Standard output, through $PAGER or `less` when it is a terminal.
class Pager {
 public:
  explicit Pager(bool wanted);
  Pager(const Pager&) = delete;
  Pager& operator=(const Pager&) = delete;
  // Waits for the user to leave the pager.
  ~Pager();

  // False once the user has left it.
  bool Write(std::string_view text);

 private:
  UniqueFd pipe_;
  pid_t pid_ = -1;
};

}  // namespace safehouse::copy
