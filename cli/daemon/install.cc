#include "cli/daemon/service/installation.h"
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

void PrintServiceFiles(const std::vector<ServiceFile>& files, bool as_json) {
  for (const ServiceFile& file : files) {
    if (as_json) {
      PrintLine(JsonObject().Text("path", file.path).Text("content", file.content).Render());
    } else {
      if (files.size() > 1) PrintLine(Cat("# ", Printable(file.path)));
      Print(file.content);
    }
  }
}

int ReportService(const Arguments& arguments, const Locations& locations, bool installed,
                  bool changed) {
  const Strings paths = ServicePaths(kLocalServiceKind, locations);
  if (arguments.Has("json")) {
    JsonObject json;
    PrintLine(
        json.Bool("installed", installed).Bool("changed", changed).Texts("files", paths).Render());
    return 0;
  }
  PrintLine(Cat("safehoused ", changed ? "now " : "already ",
                installed ? "starts at login" : "starts only when it is needed"));
  for (const std::string& path : changed ? paths : Strings()) {
    PrintLine(Cat(installed ? "  wrote " : "  removed ",
                  Printable(AbbreviateHome(path, locations.home))));
  }
  return 0;
}

Result<int> RunDaemonInstall(const Arguments& arguments) {
  const Locations locations = TRY(FindLocations());
  const ServiceKind kind = TRY(ChosenServiceKind(arguments));
  const std::string program = LastingProgramPath(TRY(FindOwnProgram("safehoused")));
  const std::vector<ServiceFile> files = TRY(RenderServiceFiles(kind, locations, program));
  if (arguments.Has("print")) {
    PrintServiceFiles(files, arguments.Has("json"));
    return 0;
  }
  TRY(CheckNotConfined(locations));
  const auto manager = ServiceManager::For(kind, locations, GetVariable("PATH"));
  return ReportService(arguments, locations, true, TRY(InstallService(*manager, files, locations)));
}

Result<int> RunDaemonUninstall(const Arguments& arguments) {
  const Locations locations = TRY(FindLocations());
  TRY(CheckNotConfined(locations));
  const auto manager = ServiceManager::For(kLocalServiceKind, locations, GetVariable("PATH"));
  const bool changed = TRY(UninstallService(*manager, ServicePaths(kLocalServiceKind, locations)));
  return ReportService(arguments, locations, false, changed);
}

const CommandRegistration kDaemonInstallCommand("daemon install", [] {
  return Command{.name = "daemon install",
                 .summary = "Start the daemon at login, through launchd or systemd",
                 .details =
                     "Optional: without it, the first command that needs the daemon starts it.\n"
                     "Run it again after moving Safehouse.",
                 .options = {{"print", "", "Show the service files and change nothing"},
                             {"target", "darwin|linux", "With --print: whose files to show"},
                             kJsonOption},
                 .examples = {{"safehouse daemon install", "write the service files and load them"},
                              {"safehouse daemon install --print", "see what it would write"}},
                 .run = RunDaemonInstall};
});

const CommandRegistration kDaemonUninstallCommand("daemon uninstall", [] {
  return Command{
      .name = "daemon uninstall",
      .summary = "Stop starting the daemon at login",
      .details = "Policies, approvals and the audit log are kept.",
      .options = {kJsonOption},
      .examples = {{"safehouse daemon uninstall", "unload and remove the service files"}},
      .run = RunDaemonUninstall};
});

}  // namespace
}  // namespace safehouse
