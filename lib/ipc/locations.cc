#include "lib/ipc/locations.h"

#include "lib/base/file_edits.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/platform.h"
#include "lib/base/process.h"

namespace safehouse {
namespace {

constexpr std::string_view kPrivatePrograms = "libexec/safehouse";

std::string XdgDirectory(const char* variable, std::string_view home, std::string_view fallback) {
  // The XDG specification says to ignore a relative value.
  const std::string value = GetVariable(variable);
  return NormalizePath("safehouse",
                       value.starts_with('/') ? NormalizePath(value) : JoinPath(home, fallback));
}

std::string RegistryDirectory(const Locations& locations) {
  return JoinPath(locations.default_state_directory, "other-daemons");
}

}  // namespace

Result<Locations> FindLocations() {
  const std::string home = GetVariable("HOME");
  if (!home.starts_with('/')) {
    return Fail("HOME is not set to an absolute path", "set HOME to your home directory");
  }
  Locations locations;
  locations.home = RealPath(home).value_or(NormalizePath(home));
  locations.config_directory = XdgDirectory("XDG_CONFIG_HOME", locations.home, ".config");
  locations.default_state_directory =
      kIsDarwin ? JoinPath(locations.home, "Library/Application Support/safehouse")
                : XdgDirectory("XDG_STATE_HOME", locations.home, ".local/state");
  const std::string chosen = ExpandHome(GetVariable("SAFEHOUSE_STATE_DIR"), locations.home);
  if (chosen.empty()) {
    locations.state_directory = locations.default_state_directory;
  } else {
    locations.state_directory =
        NormalizePath(chosen, chosen.starts_with('/') ? "/" : TRY(RealPath(".")));
  }
  return locations;
}

Result<std::string> InstallPrefix() {
  const std::string program = TRY(ExecutablePath());
  const std::string_view directory = ParentOf(program);
  return std::string(directory.ends_with(kPrivatePrograms) ? ParentOf(ParentOf(directory))
                                                           : ParentOf(directory));
}

Result<std::string> FindOwnProgram(std::string_view name) {
  const std::string prefix = TRY(InstallPrefix());
  const bool is_public = name == "safehouse" || name == "safehoused";
  std::string path = JoinPath(JoinPath(prefix, is_public ? "bin" : kPrivatePrograms), name);
  if (access(path.c_str(), X_OK) != 0) {
    return FailWithErrno("cannot run the helper", path,
                         GetVariable("SAFEHOUSE_SESSION").empty()
                             ? "install Safehouse again"
                             : "run this in a terminal outside the session");
  }
  return path;
}

Result<> RegisterStateDirectory(const Locations& locations) {
  if (locations.state_directory == locations.default_state_directory) return {};
  const std::string registry = RegistryDirectory(locations);
  // Or one daemon could remove, as stale, the link that another has just found in place.
  const UniqueFd turn = TRY(LockDirectory(registry));
  for (const DirectoryEntry& entry : TRY(ListDirectory(registry))) {
    const std::string link = JoinPath(registry, entry.name);
    if (access(link.c_str(), F_OK) != 0 && errno == ENOENT) unlink(link.c_str());
  }
  const std::string link = JoinPath(registry, StableDigest(locations.state_directory));
  if (symlink(locations.state_directory.c_str(), link.c_str()) != 0 && errno != EEXIST) {
    return FailWithErrno("cannot create", link);
  }
  return {};
}

Strings KnownStateDirectories(const Locations& locations) {
  Strings directories{locations.state_directory};
  const auto add = [&](const std::string& directory) {
    if (!Contains(directories, directory)) directories.push_back(directory);
  };
  add(locations.default_state_directory);
  if (!kIsDarwin) add(JoinPath(locations.home, ".local/state/safehouse"));
  const std::string registry = RegistryDirectory(locations);
  if (const auto entries = ListDirectory(registry)) {
    for (const DirectoryEntry& entry : *entries) {
      if (const auto target = ReadLink(JoinPath(registry, entry.name))) add(NormalizePath(*target));
    }
  }
  return directories;
}

std::string_view MachineConfigDirectory() {
  return kIsDarwin ? "/Library/Application Support/Safehouse" : "/etc/safehouse";
}

}  // namespace safehouse
