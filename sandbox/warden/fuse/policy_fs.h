#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

#include "sandbox/warden/linux/session_context.h"

namespace safehouse {

// The file operations behind the FUSE tree. Each asks the policy by name, then records a denial or
// acts on the host, following no link. Failures carry their errno as Error::system_code.
class PolicyFs {
 public:
  PolicyFs(SessionContext& context, UniqueFd host_root)
      : context_(context), host_root_(std::move(host_root)) {}

  // `thread` is the caller, throughout.
  Result<struct stat> LookUp(pid_t thread, const std::string& path);
  Result<struct stat> Stat(const std::string& path) const;
  bool IsHiddenFromGit(pid_t thread, const std::string& path);
  Result<std::string> ReadLinkAt(const std::string& path) const;
  Result<> Access(pid_t thread, const std::string& path, int mask);
  Result<UniqueFd> Open(pid_t thread, const std::string& path, int flags, mode_t mode);
  Result<UniqueFd> OpenDirectory(pid_t thread, const std::string& path);
  Result<> CheckWrite(pid_t thread, const std::string& path, std::string_view bytes, off_t offset);
  void FinishWriting(const std::string& path);

  // An O_PATH descriptor, if the policy lets the caller change the file.
  Result<UniqueFd> OpenToChange(pid_t thread, const std::string& path, std::string_view action);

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

  bool IsStill(const std::string& path, mode_t type) const { return TypeOf(path) == type; }
  UniqueFd OpenOnHost(const std::string& path) const;

 private:
  struct Place {
    UniqueFd folder;
    std::string name;
  };
  Result<Place> Locate(const std::string& path) const;
  mode_t TypeOf(const std::string& path) const;
  bool Permits(v1::Access access, const std::string& path, mode_t type);
  Result<> Require(pid_t thread, v1::Operation operation, std::string_view action,
                   const std::string& path, mode_t type);
  Result<> RequireNew(pid_t thread, std::string_view action, const std::string& path, mode_t type);
  Result<> DenyIf(pid_t thread, std::string_view action, std::optional<v1::Denial> denial);
  Result<> CheckMove(pid_t thread, const std::string& from, const std::string& to);
  Result<> CheckMovedContents(pid_t thread, const std::string& from, const std::string& to,
                              size_t& budget);
  Result<> ReplaceGitFile(pid_t thread, const std::string& from, const std::string& to);

  SessionContext& context_;
  UniqueFd host_root_;
};

}  // namespace safehouse
