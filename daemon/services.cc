#include "daemon/services.h"

#include "daemon/approvals/grants/service.h"
#include "daemon/approvals/service.h"
#include "daemon/audit/service.h"
#include "daemon/seatbelt_log/follower.h"
#include "daemon/teams/service.h"
#include "lib/base/platform.h"

namespace safehouse {

Result<> StartServices(const DaemonContext& context) {
  AddPolicyRpcs(context, StartTeamService(context));
  AddGrantRpcs(context);
  SessionFeed& sessions = *TRY(StartAuditService(context));
  if (kIsDarwin) {
    static std::unique_ptr<SeatbeltLogFollower> follower;
    follower = TRY(SeatbeltLogFollower::Start(sessions));
  }
  return {};
}

}  // namespace safehouse
