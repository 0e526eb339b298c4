#pragma once

#include <chrono>
#include <string>

#include "sandbox/warden/linux/session_context.h"

namespace safehouse {

// The syscall handler's quick answers about paths that cross no link. A program waits for each of
// them, thousands of times in a row, and each system call here adds a fifth to creating a file.
class PathShortcuts {
 public:
  explicit PathShortcuts(SessionContext& context) : context_(context) {}

  // True if opening it for writing is certain to need no refusal and no note.
  bool IsPlainWrite(const std::string& base, const std::string& name, bool must_be_new);

  // The session may be about to put a link in a folder's place.
  void ForgetFolder() { folder_.clear(); }

 private:
  bool EnterFolder(std::string_view folder);

  SessionContext& context_;
  // Where the latest write was: in a writable bind, with no link on the way.
  std::string folder_;
  UniqueFd opened_folder_;
  std::chrono::steady_clock::time_point trusted_until_;
};

}  // namespace safehouse
