#pragma once

#include <map>
#include <mutex>
#include <string>

#include "lib/base/strings.h"
#include "sandbox/resolve/project_secrets.h"
#include "sandbox/warden/session.h"

namespace safehouse {

// Keeps the per-file rules for secrets up to date while files come, go and change.
class SecretTracker {
 public:
  explicit SecretTracker(Session& session) : session_(session) {}

  // The session is about to write `path`, and has now done so. What it wrote is no secret from it.
  void NoteWriteIntent(const std::string& path);
  void NoteWritten(const std::string& path);

  // Lets a missing name that the defaults close be made all the same, as a directory or by a
  // checkout. Returns false if some other rule closes it.
  bool Exempt(const std::string& path);

  // Closes or exempts the file as it is now.
  void Reconsider(const std::string& path, mode_t type);

  // As Reconsider, but only where no rule for this very file has settled it yet.
  void ConsiderOnce(const std::string& path, mode_t type);

  // Those that were closed after the launch.
  Strings Found() const;

  // Where to add each closed file for git to ignore.
  void ExcludeThrough(UniqueFd file);

 private:
  bool IsOwn(const std::string& path) const;
  void Apply(const SuspectFile& file);

  Session& session_;
  mutable std::mutex mutex_;
  std::map<std::string, int64_t> own_;  // the change time after the session's write, or kPending
  Strings found_;
  uint32_t revision_ = 0;
  UniqueFd excludes_;
};

}  // namespace safehouse
