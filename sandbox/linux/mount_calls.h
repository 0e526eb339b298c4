#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/base/open_beneath_linux.h"
#include "lib/base/result.h"
#include "lib/base/unique_fd.h"

// The descriptor-based mount calls. Nothing here follows a link, so a session that swaps a
// directory for one cannot steer what another launch mounts.
namespace safehouse {

using MountOptions = std::vector<std::pair<const char*, std::string>>;

// A new file system, attached nowhere yet. An empty value makes an option a flag.
Result<UniqueFd> NewFileSystem(const char* type, const MountOptions& options, bool devices = false);

struct CloneOptions {
  bool read_only = false;
  bool recursive = false;
  bool devices = false;
};

// A bind mount of `source`, attached nowhere yet.
Result<UniqueFd> CloneMount(int source, CloneOptions options = {});

Result<> AttachMount(int mount, int target);
Result<> MakeReadOnly(int mount);
bool IsMountRoot(int fd);

// Creates `path` under `directory`, with its parents, for something to be mounted on.
Result<> MakeMountPoint(int directory, std::string_view path, mode_t type, mode_t directory_mode);

}  // namespace safehouse
