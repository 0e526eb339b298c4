#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

#include "sandbox/warden/linux/session_context.h"
#include "sandbox/warden/linux/view_server.h"

namespace safehouse {

// The file operations behind the FUSE tree. Each has its operation authorized by name, then acts on
// the host, following no link. Failures carry their errno as Error::system_code.
class PolicyFs {
 public:
  explicit PolicyFs(SessionContext& context) : context_(context) {}

  // `thread` is the caller, throughout.
  Result<struct stat> LookUp(pid_t thread, const std::string& path);
  Result<struct stat> Stat(const std::string& path) const;
  // The `status` of a regular file as this caller is to see it.
  Result<struct stat> ShownTo(pid_t thread, const std::string& path, struct stat status);
  // Empty unless the file shows a view, and `flags` ask for no more than to read it.
  UniqueFd OpenView(pid_t thread, const std::string& path, int flags);
  Result<std::string> ReadLinkAt(const std::string& path) const;
  Result<> Access(pid_t thread, const std::string& path, int mask);
  Result<UniqueFd> Open(pid_t thread, const std::string& path, int flags, mode_t mode);
  Result<UniqueFd> OpenDirectory(pid_t thread, const std::string& path);
  // For a folder that OpenDirectory has opened with O_PATH, without asking.
  Result<> CheckListing(pid_t thread, const std::string& path);
  // `content` is what the file will then start with, if that is known.
  Result<> CheckWrite(pid_t thread, const std::string& path,
                      std::optional<std::string_view> content);
  void FinishWriting(const std::string& path);

  // An O_PATH descriptor, if the policy lets the caller change the file.
  Result<UniqueFd> OpenToChange(pid_t thread, const std::string& path, FileAction action,
                                std::string_view label);

  // An O_PATH descriptor of what is about to lose its name, through which it may still be changed.
  // Empty for a file whose content is checked.
  UniqueFd HoldForRemoval(const std::string& path) const;

  Result<> MakeNode(pid_t thread, const std::string& path, mode_t mode);
  Result<> MakeSymlink(pid_t thread, const std::string& path, const std::string& target);
  Result<> MakeLink(pid_t thread, const std::string& from, const std::string& to);
  Result<> Remove(pid_t thread, const std::string& path, bool directory);
  Result<> Rename(pid_t thread, const std::string& from, const std::string& to, unsigned flags);

  // True on the way to a mount. Such a name must never change, or the mounts on it fall off.
  bool IsMountAncestor(const std::string& path) const {
    return context_.mounts.HasMountAtOrBelow(path);
  }

  // Whether the session may go on believing these for a few milliseconds. Not of a file that it
  // shares with the host as a writer, since programs compare times before they overwrite one.
  bool MayRememberAttributes(const std::string& path, const struct stat& status) const;
  bool MayRememberAbsence(const std::string& path) const;

  bool IsClosed(const std::string& path) const { return !context_.session.CanRead(path); }
  bool IsRegularFile(const std::string& path) const { return TypeOf(path) == S_IFREG; }
  UniqueFd OpenOnHost(const std::string& path) const { return context_.OpenOnHost(path); }

 private:
  struct Place {
    UniqueFd folder;
    std::string name;
  };
  Result<Place> Locate(const std::string& path) const;
  mode_t TypeOf(const std::string& path) const;
  Operand Existing(const std::string& path) const { return {path, TypeOf(path)}; }
  mode_t ShownType(const std::string& path, mode_t type) const;
  bool IsHiddenFromGit(pid_t thread, const std::string& path);
  bool ShowsView(const std::string& path);
  bool IsOutOfSight(const std::string& path) const;
  bool Permits(v1::Access access, const std::string& path, mode_t type);
  Result<> Require(pid_t thread, std::string_view label, const FileOperation& operation);
  Result<> CheckMovedContents(pid_t thread, const Operand& from, const std::string& to,
                              size_t& budget);
  Result<> ReplaceGitFile(const Place& source, const Place& place, std::string_view content);

  SessionContext& context_;
  ViewServer views_;
};

}  // namespace safehouse
