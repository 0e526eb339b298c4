#include "sandbox/linux/backstage.h"

#include <sys/stat.h>

#include "lib/base/random.h"
#include "sandbox/linux/mount_calls.h"

namespace safehouse {
namespace {

constexpr std::string_view kGateName = "gate";
constexpr mode_t kPassThroughOnly = 0111;

}  // namespace

Result<Backstage> Backstage::Create(UniqueFd directory, int gate, bool gate_is_fuse) {
  TRY(MakeMountPoint(directory.get(), kGateName, S_IFDIR, 0700));
  const UniqueFd second = TRY(CloneMount(gate));
  TRY(AttachMount(second.get(), OpenBeneath(directory.get(), kGateName).get()));
  return Open(std::move(directory), gate_is_fuse);
}

Result<Backstage> Backstage::Open(UniqueFd directory, bool gate_is_fuse) {
  Backstage backstage;
  backstage.gate_ = OpenBeneath(directory.get(), kGateName);
  if (!backstage.gate_) return FailWithErrno("cannot open the session's gate");
  backstage.directory_ = std::move(directory);
  backstage.gate_is_fuse_ = gate_is_fuse;
  return backstage;
}

Result<> Backstage::AddToGate(std::string_view path, mode_t type) const {
  return gate_is_fuse_ ? Result<>() : MakeMountPoint(gate(), path, type, kPassThroughOnly);
}

Result<> Backstage::Cover(std::string_view path, mode_t type, int target) const {
  TRY(AddToGate(path, type));
  const UniqueFd source = OpenBeneath(gate(), path);
  if (!source) return FailWithErrno("cannot cover", path);
  const UniqueFd cover = TRY(CloneMount(source.get(), {.read_only = !gate_is_fuse_}));
  return AttachMount(cover.get(), target);
}

Result<> Backstage::Pin(int target, mode_t type) const {
  const std::string name = RandomHex(8);
  TRY(MakeMountPoint(fd(), name, type, 0700));
  const UniqueFd holder = OpenBeneath(fd(), name);
  const UniqueFd lid = TRY(CloneMount(holder.get()));
  // Recursive, since the kernel will not reveal what lies under the host's own mounts.
  const UniqueFd pinned = TRY(CloneMount(target, {.recursive = true}));
  TRY(AttachMount(pinned.get(), holder.get()));
  return AttachMount(lid.get(), pinned.get());
}

}  // namespace safehouse
