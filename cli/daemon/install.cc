#include "cli/daemon/service/service_manager.h"
#include "lib/base/json.h"
#include "lib/base/paths.h"
#include "lib/base/process.h"
#include "lib/base/quoting.h"
#include "lib/ipc/daemon_control.h"
#include "lib/term/command.h"
#include "lib/term/output.h"

namespace safehouse {
namespace {

Result<ServiceKind> ChosenServiceKind(const Arguments& arguments) {
  const auto target = arguments.Last("target");
  if (!target) return kLocalServiceKind;
  if (!arguments.Has("print")) return Fail("--target only applies to --print", "add --print");
  if (*target == "darwin") return ServiceKind::kLaunchd;
  if (*target == "linux") return ServiceKind::kSystemd;
  return Fail(Cat("unknown target `", *target, "`"), "choose darwin or linux");
}

int ReportService(const Arguments& arguments, const Locations& locations, bool installed,
                  bool changed) {
  const Strings paths = ServicePaths(kLocalServiceKind, locations);
  std::string text = Cat("safehoused ", changed ? "now " : "already ",
                         installed ? "starts at login" : "starts only when it is needed");
  for (const std::string& path : changed ? paths : Strings()) {
    text += Cat(installed ? "\n  wrote " : "\n  removed ",
                Printable(AbbreviateHome(path, locations.home)));
  }
  JsonObject json;
  json.Bool("installed", installed).Bool("changed", changed).Texts("files", paths);
  return Report(arguments, json, text);
}

Result<int> RunDaemonInstall(const Arguments& arguments) {
  const Locations locations = TRY(FindLocations());
  const ServiceKind kind = TRY(ChosenServiceKind(arguments));
  const std::string program = LastingProgramPath(TRY(FindOwnProgram("safehoused")));
  const std::vector<ServiceFile> files = TRY(RenderServiceFiles(kind, locations, program));
  if (arguments.Has("print")) {
    for (const ServiceFile& file : files) {
      Report(arguments, JsonObject().Text("path", file.path).Text("content", file.content),
             Cat(files.size() > 1 ? Cat("# ", Printable(file.path), "\n") : "", file.content));
    }
    return 0;
  }
  TRY(CheckNotConfined(locations));
  const ServiceManager manager(kind, locations, GetVariable("PATH"));
  return ReportService(arguments, locations, true, TRY(InstallService(manager, files, locations)));
}

Result<int> RunDaemonUninstall(const Arguments& arguments) {
  const Locations locations = TRY(FindLocations());
  TRY(CheckNotConfined(locations));
  const ServiceManager manager(kLocalServiceKind, locations, GetVariable("PATH"));
  const bool changed = TRY(UninstallService(manager, ServicePaths(kLocalServiceKind, locations)));
  return ReportService(arguments, locations, false, changed);
}

const CommandHandler kDaemonInstallCommand("daemon install", RunDaemonInstall);
const CommandHandler kDaemonUninstallCommand("daemon uninstall", RunDaemonUninstall);

}  // namespace
}  // namespace safehouse
