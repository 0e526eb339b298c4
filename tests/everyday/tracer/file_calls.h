#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace safehouse::test {

// One question that Seatbelt would be asked.
struct Touch {
  std::string operation;  // such as "file-read-data"
  std::string path;       // with links resolved as they are outside the session
  mode_t type = 0;        // of the file, or of the one to be made
};

struct FileCall {
  std::vector<Touch> touches;  // none if the call names no file
  std::vector<Touch> links;    // followed on the way
  bool target_exists = false;
};

// Reads a system call of `thread`, which has stopped at its entry.
FileCall ReadFileCall(pid_t thread, uint64_t number, std::span<const uint64_t, 6> arguments);

}  // namespace safehouse::test
