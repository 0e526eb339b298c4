#include "cli/secret/secrets.h"
#include "lib/base/diagnostics.h"
#include "lib/base/quoting.h"
#include "lib/ipc/audit_note.h"
#include "lib/policy/secret_binding.h"
#include "lib/term/command.h"
#include "lib/term/output.h"

namespace safehouse {
namespace {

Result<int> ApproveSecret(const Arguments& arguments) {
  const std::string name = ToLower(arguments.operands.front());
  const SecretStore store(TRY(FindLocations()));
  v1::StoredSecret secret = TRY(store.Load(name));
  const TeamSecrets offered = TRY(FetchTeamSecrets());
  const v1::TeamSecret* teams = FindTeamSecret(offered, name, secret.team());
  if (teams == nullptr)
    return Fail(Cat("no team of yours binds the secret ", name), "safehouse team sync");
  const std::string binding = DescribeBinding(teams->binding());
  if (!arguments.Has("json")) {
    Print(FormatColumns({{"yours", Printable(DescribeBinding(secret.binding()))},
                         {"team " + teams->team(), Printable(binding)}}));
  }
  if (!arguments.Has("yes") &&
      !TRY(Confirm(Cat("Send your ", name, " to ", Join(teams->binding().hosts(), ", "), "?"))))
    return 1;
  *secret.mutable_binding() = teams->binding();
  secret.set_team(teams->team());
  TRY(store.Save(secret));
  RecordAction("secret.approve", name, binding);
  return Report(arguments, SecretAsJson(secret), "Approved. It holds from the next session on.");
}

const CommandHandler kSecretApprove("secret approve", ApproveSecret);

}  // namespace

}  // namespace safehouse
