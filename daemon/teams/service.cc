#include "daemon/teams/service.h"

#include <thread>

#include "daemon/teams/exporter.h"
#include "daemon/teams/rpcs.h"
#include "lib/compiler/catalogue.h"

namespace safehouse {

Teams& StartTeamService(const DaemonContext& context) {
  static auto* const teams = new Teams(context.store, context.locations.state_directory);
  static auto* const exporter = new Exporter(context.store, context.locations.state_directory);
  AddTeamRpcs(context, *teams);
  context.store.OnCommit([] { exporter->Wake(); });
  std::thread([] {
    (void)Catalogue::Get();  // while the server starts; the first launch reports any error
    teams->SyncForever();
  }).detach();
  std::thread([] { exporter->ExportForever(); }).detach();
  return *teams;
}

}  // namespace safehouse
