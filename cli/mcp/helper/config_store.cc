
#include "cli/mcp/helper/clients.h"
#include "lib/base/clock.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"

namespace safehouse::mcp {

Result<std::optional<std::string>> ReadConfig(const ConfigFile& file) {
  // Claude Code keeps histories in the same file as its servers.
  return ReadFileIfPresent(file.path, file.format == Format::kJson ? 64 * kMebibyte : kMebibyte);
}

Result<std::string> ReplaceConfig(const ConfigFile& file, const std::string& before,
                                  const std::string& after, const Locations& locations) {
  const std::string target = TRY(RealPath(file.path));
  if (file.in_project && target != file.path) {
    return Fail(Cat("it is a link to ", target), "replace the link in the project with a copy");
  }
  struct stat status {};
  if (stat(target.c_str(), &status) != 0 || access(target.c_str(), W_OK) != 0) {
    return FailWithErrno("cannot change", target,
                         "make it writable, or edit it where it is generated");
  }
  const std::string backups = JoinPath(locations.state_directory, "mcp-backups");
  TRY(MakeDirectories(backups));
  std::string backup =
      JoinPath(backups, Cat(file.client, "-", NowMicros(), "-", BaseName(file.path)));
  TRY(WriteFileAtomically(backup, before));
  if (TRY(ReadConfig(file)) != before) {
    return Fail("another program has just changed it", Cat("quit ", file.client, " and try again"));
  }
  TRY(WriteFileAtomically(target, after, status.st_mode & 0777));
  return backup;
}

}  // namespace safehouse::mcp
