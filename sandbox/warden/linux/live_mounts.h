#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <set>
#include <string>

#include "sandbox/linux/mount_calls.h"
#include "sandbox/linux/mount_table.h"
#include "sandbox/linux/staging_mount.h"
#include "sandbox/warden/backend.h"

namespace safehouse {

// The session's mounts as they are now, and changes to them while it runs.
//
// Each change is made by a child process that joins the session's namespaces. The warden itself
// never looks into its own FUSE tree: killed halfway through such a request, it would wait for
// itself for ever.
class LiveMounts {
 public:
  explicit LiveMounts(Session& session);

  // Takes the namespaces and the staging mount out of `descriptors`.
  void Attach(Descriptors& descriptors);

  v1::Mount Holding(std::string_view path) const;
  v1::Mount::Kind KindAt(std::string_view path) const;
  bool HasMountBelow(std::string_view path) const;
  bool HasMountAtOrBelow(std::string_view path) const;

  // True if the kernel will refuse to rename or remove `path`.
  bool IsHeldInPlace(std::string_view path) const;

  // Without FUSE: true if the skeleton has `path`.
  bool SkeletonHas(std::string_view path) const;
  Result<> AddToSkeleton(std::string_view path) const;

  // Mounts the root over `path`, or without FUSE and for `keep_readable` a read-only bind, and
  // guards the folders above it. Does nothing more if a mount is there already.
  Result<> Mask(const std::string& path, mode_t type, bool keep_readable = false);

  // Binds the host's `path` at its own place.
  Result<> Expose(const std::string& path, mode_t type, bool writable);

  // Lets the session connect to the host's socket at `path`, or to the one that has replaced it.
  Result<> ExposeSocket(const std::string& path);
  void WithdrawSocket(const std::string& path) const;

  // The host has removed or replaced `path`, which takes any mount off it.
  void Forget(const std::string& path);

 private:
  Result<> InChild(const std::function<Result<>()>& change) const;
  Result<UniqueFd> CloneFromHost(const std::string& path, CloneOptions options) const;
  Result<UniqueFd> EnterSession() const;
  Result<StagingMount> OpenStaging() const;
  void Remember(v1::Mount::Kind kind, const std::string& path, mode_t type);

  Session& session_;
  UniqueFd user_namespace_;
  UniqueFd mount_namespace_;
  UniqueFd staging_;
  UniqueFd info_directory_;
  UniqueFd skeleton_;
  // Since the launch. Such a mask hides nothing from a process that was already in the folder.
  std::atomic<bool> has_masked_a_folder_ = false;
  mutable std::mutex mutex_;
  MountTable table_;
  std::set<std::string, std::less<>> rename_guards_;
};

}  // namespace safehouse
