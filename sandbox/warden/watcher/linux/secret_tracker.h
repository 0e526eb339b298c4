#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "lib/base/strings.h"
#include "sandbox/resolve/project_secrets.h"
#include "sandbox/warden/session.h"
#include "sandbox/warden/watcher/linux/open_writes.h"

namespace safehouse {

// Keeps the per-file rules for secrets up to date while files come, go and change. What the session
// wrote, or could read before it moved it, is no secret from it or from later sessions.
class SecretTracker {
 public:
  explicit SecretTracker(Session& session);

  // The session has been allowed to do these, and is about to.
  void NoteWriteIntent(pid_t thread, const std::string& path);
  void NoteMoveIntent(const std::string& from, const std::string& to);
  void NoteFolderMoveIntent(const std::string& folder);
  void NoteDeleteIntent(const std::string& path);

  // The session has closed a file that it wrote.
  void NoteWritten(const std::string& path);

  // The session has ended. Returns once what it wrote last is on record.
  void Finish();

  // Lets a missing name that the defaults close be made all the same.
  void Exempt(const std::string& path);

  // True if the file would have to be closed as soon as the host put a secret in it.
  bool MayNeedClosing(const std::string& path) const;

  // Closes or exempts the file as it is now.
  void Reconsider(const std::string& path, mode_t type);

  // As Reconsider, but it trusts the launch's exemption of a file that has not changed since.
  void ConsiderOnce(const std::string& path, mode_t type);

  // Those that were closed after the launch.
  Strings Found() const;

  // Where to add each closed file for git to ignore.
  void ExcludeThrough(UniqueFd file);

 private:
  const v1::FileRule* RuleFor(const std::string& path) const;
  UniqueFd OpenOnHost(std::string_view path, int flags) const;
  std::optional<FileBytes> Read(const std::string& path) const;

  // These need `mutex_`.
  bool IsAsAtLaunch(const std::string& path, std::optional<ino_t> inode = {}) const;
  std::optional<SuspectFile> Examine(const std::string& path, mode_t type);
  void Judge(const std::string& path, mode_t type);
  bool WouldBeSecret(const std::string& path, const FileBytes& file) const;
  void Vouch(const FileBytes& file);
  void Apply(const SuspectFile& file);
  void FollowWrites();

  Session& session_;
  const UniqueFd host_root_;
  mutable std::mutex mutex_;
  OpenWrites writes_;
  bool follows_writes_ = false;
  std::set<std::string> cleared_;  // versions of files that the session wrote, or are committed
  // With its inode, since moving a folder brings another file to the path and leaves its times old.
  std::map<std::string, ino_t> exempt_at_launch_;
  Strings found_;
  uint32_t revision_ = 0;
  UniqueFd excludes_;
};

}  // namespace safehouse
