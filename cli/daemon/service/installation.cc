
#include "cli/daemon/service/service_manager.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/ipc/daemon_contract.h"

namespace safehouse {
namespace {

Result<std::optional<std::string>> ReadOwnServiceFile(const std::string& path) {
  std::optional<std::string> content = TRY(ReadFileIfPresent(path));
  if (content && content->find(kServiceFileMark) == std::string::npos) {
    return Fail(Cat(path, " was not written by Safehouse"), "move it away and try again");
  }
  return content;
}

}  // namespace

Result<bool> InstallService(const ServiceManager& manager, const std::vector<ServiceFile>& files,
                            const Locations& locations) {
  TRY(manager.CheckPresent());
  bool current = true;
  for (const ServiceFile& file : files) {
    if (TRY(ReadOwnServiceFile(file.path)) != file.content) current = false;
  }
  if (current && manager.IsLoaded()) return false;

  const std::string& state = locations.state_directory;
  TRY(PrepareStateDirectory(state));
  for (const ServiceFile& file : files) {
    TRY(MakeDirectories(std::string(ParentOf(file.path)), 0755));
    TRY(WriteFileAtomically(file.path, file.content, 0644));
  }
  TRY(manager.Unload());
  // A daemon that started on demand holds the socket's name.
  const pid_t on_demand = TRY(RunningDaemon(state));
  TRY(EndDaemon(state, on_demand));
  TRY(manager.Load());
  return true;
}

Result<bool> UninstallService(const ServiceManager& manager, const Strings& paths) {
  Strings present;
  for (const std::string& path : paths) {
    if (TRY(ReadOwnServiceFile(path))) present.push_back(path);
  }
  if (present.empty()) return false;
  const Result<> unloaded = manager.CheckPresent() ? manager.Unload() : Result<>();
  // Half an installation cannot be unloaded, and must still be removable.
  if (!unloaded && manager.IsLoaded()) return Failure(unloaded.error());
  for (const std::string& path : present) {
    if (unlink(path.c_str()) != 0) return FailWithErrno("cannot remove", path);
  }
  manager.Forget();
  return true;
}

std::string LastingProgramPath(const std::string& program) {
  const size_t cellar = program.rfind("/Cellar/safehouse/");
  if (cellar == std::string::npos) return program;
  const std::string linked =
      Cat(program.substr(0, cellar), "/opt/safehouse/bin/", BaseName(program));
  return RealPath(linked).value_or("") == program ? linked : program;
}

}  // namespace safehouse
