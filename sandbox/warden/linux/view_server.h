#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "sandbox/warden/linux/session_context.h"

namespace safehouse {

// Hands a reader the view of a closed file, made from that file as it is at the time.
class ViewServer {
 public:
  struct View {
    std::string bytes;
    bool is_for_git = false;
  };

  // What `thread` would read at `path`. Nothing if the file is open, or plainly refused.
  std::optional<View> Find(SessionContext& context, pid_t thread, const std::string& path);

  // The same, as a file in memory that is open for reading. Records the read.
  UniqueFd Open(SessionContext& context, pid_t thread, const std::string& path);

 private:
  struct Made {
    std::string content;
    std::optional<std::string> view;
  };
  struct Committed {
    int64_t micros = 0;
    std::optional<std::string> content;
  };

  Strings ExamplesFor(const Session& session, const std::string& path);
  std::optional<std::string> CommittedNow(const Session& session, const std::string& path);

  std::mutex mutex_;
  std::map<std::string, Made> made_;
  std::map<std::string, std::string> examples_;
  std::map<std::string, Committed> committed_;
};

}  // namespace safehouse
