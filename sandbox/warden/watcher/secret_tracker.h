#pragma once

#include <map>
#include <mutex>
#include <set>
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
  // `source` is where that file is now: `path` itself, unless it is being renamed or linked.
  void NoteWriteIntent(const std::string& path, const std::string& source);
  void NoteWritten(const std::string& path);

  // Lets a missing name that the defaults close be made all the same, as a directory or by a
  // checkout.
  void Exempt(const std::string& path);

  // Closes or exempts the file as it is now.
  void Reconsider(const std::string& path, mode_t type);

  // As Reconsider, but it trusts the launch's exemption of a file that has not changed since.
  void ConsiderOnce(const std::string& path, mode_t type);

  // Those that were closed after the launch.
  Strings Found() const;

  // Where to add each closed file for git to ignore.
  void ExcludeThrough(UniqueFd file);

 private:
  // The write may fail, so an intent must not pass to a file that the host puts there later.
  struct Intent {
    ino_t inode = 0;  // 0 until a file that is being created has been seen
    int64_t micros = 0;
  };

  ino_t InodeOf(const std::string& path) const;
  std::string DigestOf(const std::string& path) const;
  bool IsBeingWritten(const std::string& path);
  void Clear(std::string digest);
  void Apply(const SuspectFile& file);

  Session& session_;
  mutable std::mutex mutex_;
  std::map<std::string, Intent> intents_;
  std::set<std::string> cleared_;   // digests of what the session wrote, or what is committed
  std::set<std::string> exempted_;  // since the launch
  Strings found_;
  uint32_t revision_ = 0;
  UniqueFd excludes_;
};

}  // namespace safehouse
