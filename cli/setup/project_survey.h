#pragma once

#include "lib/ipc/daemon_client.h"
#include "sandbox/resolve/options/options.h"

namespace safehouse {

// What `setup` learns of the project and the user's tools without running anything.
class ProjectSurvey {
 public:
  explicit ProjectSurvey(const LaunchOptions& options);

  // The user's own, without what leads into the project, such as an activated virtualenv.
  const Environment& environment() const { return environment_; }
  // On that PATH, and no link into the project.
  bool HasProgram(std::string_view name) const;
  // Whether the project has a file that one of these patterns matches. They are separated by
  // spaces.
  bool Uses(std::string_view markers) const;
  // Where the project pushes to. A session can edit the remotes, so it must be a pinned one.
  Result<std::string> ApprovedRemote(DaemonClient& daemon) const;

 private:
  bool LeadsIntoProject(std::string_view path) const;

  v1::CompileRequest request_;
  std::string root_;  // of the enclosing repository, or else the workdir
  Strings names_;     // in the workdir and in the root
  Environment environment_;
};

}  // namespace safehouse
