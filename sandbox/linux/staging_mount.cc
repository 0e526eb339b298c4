#include "sandbox/linux/staging_mount.h"

#include <sys/stat.h>

#include "lib/base/paths.h"
#include "lib/base/strings.h"
#include "sandbox/linux/mount_calls.h"

namespace safehouse {
namespace {

constexpr std::string_view kRootName = "root";
constexpr mode_t kPassThroughOnly = 0111;

}  // namespace

Result<StagingMount> StagingMount::Create(UniqueFd directory, int root, v1::Tier tier) {
  TRY(MakeMountPoint(directory.get(), kRootName, S_IFDIR, 0700));
  const UniqueFd second = TRY(CloneMount(root));
  TRY(AttachMount(second.get(), OpenBeneath(directory.get(), kRootName).get()));
  return Open(std::move(directory), tier);
}

Result<StagingMount> StagingMount::Open(UniqueFd directory, v1::Tier tier) {
  StagingMount staging;
  staging.root_ = OpenBeneath(directory.get(), kRootName);
  if (!staging.root_) return FailWithErrno("cannot open the session's root");
  staging.directory_ = std::move(directory);
  staging.tier_ = tier;
  return staging;
}

Result<> StagingMount::AddToRoot(std::string_view path, mode_t type) const {
  return tier_ == v1::TIER_FULL ? Result<>() : MakeMountPoint(root(), path, type, kPassThroughOnly);
}

Result<> StagingMount::Mask(std::string_view path, mode_t type, int target) const {
  TRY(AddToRoot(path, type));
  const UniqueFd source = OpenBeneath(root(), path);
  if (!source) return FailWithErrno("cannot mask", path);
  const UniqueFd mask = TRY(CloneMount(source.get(), {.read_only = tier_ != v1::TIER_FULL}));
  return AttachMount(mask.get(), target);
}

Result<> StagingMount::Seal(std::string_view path) const {
  if (fchmodat(root(), std::string(RelativeTo(path, "/")).c_str(), 0, 0) == 0) return {};
  return FailWithErrno("cannot close", path);
}

Result<> StagingMount::GuardName(int session_root, std::string_view bind,
                                 std::string_view path) const {
  const std::string twin = StableDigest(bind);
  if (mkdirat(fd(), twin.c_str(), 0700) == 0) {
    // Recursive, since the kernel will not reveal what lies under the host's own mounts.
    const UniqueFd copy =
        TRY(CloneMount(OpenBeneath(session_root, bind).get(), {.recursive = true}));
    TRY(AttachMount(copy.get(), OpenBeneath(fd(), twin).get()));
  }
  const UniqueFd target = OpenBeneath(fd(), JoinPath(twin, RelativeTo(path, bind)));
  if (!target) return FailWithErrno("cannot keep in place", path);
  if (IsMountRoot(target.get())) return {};
  // A bind of the folder itself, so that the names under it can be guarded too.
  // Recursive only where the kernel insists, or each new folder would double the guards in it.
  Result<UniqueFd> guard = CloneMount(target.get());
  if (!guard) guard = CloneMount(target.get(), {.recursive = true});
  return AttachMount(TRY(std::move(guard)).get(), target.get());
}

}  // namespace safehouse
