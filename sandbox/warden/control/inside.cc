#include "sandbox/warden/control/inside.h"

#include "lib/base/unix_socket.h"
#include "lib/policy/requests.h"
#include "sandbox/guard/inside_request.h"
#include "sandbox/warden/asking/proposals.h"
#include "sandbox/warden/brokers/brokers.h"
#include "sandbox/warden/control/port_owners.h"

namespace safehouse {
namespace {

Result<std::string> Ask(const v1::InsideRequest::Ask& ask, const Controlled& controlled,
                        const Questions::IsInterrupted& has_gone) {
  const auto wanted = TRY(ProposeAsAsked(controlled.backend, controlled.session, ask));
  if (!wanted) return "already allowed";
  TRY(controlled.session.questions().AskFor(*wanted, has_gone));
  return "granted";
}

Result<v1::InsideResponse> Serve(int peer, const Controlled& controlled) {
  const std::string bytes = TRY(ReceiveBytes(peer, kMaxInsideRequestBytes));
  const v1::InsideRequest request = TRY(ReadInsideRequest(bytes));
  Session& session = controlled.session;
  const Questions::IsInterrupted has_gone = [peer] { return HasHungUp(peer); };
  const Bridges bridges{session, controlled.watchdog, has_gone};
  if (request.has_broker()) return ServeBroker(request.broker(), peer, bridges);
  v1::InsideResponse response;
  if (request.has_policy()) {
    *response.mutable_policy() = CurrentPolicy(session, controlled.backend);
    *response.mutable_guarantees() = session.setup().session().guarantees();
  } else if (request.has_denials()) {
    for (v1::Event& event : session.recorder().RecentDenials(request.denials().only_new())) {
      *response.add_denials() = std::move(event);
    }
  } else if (request.has_ask()) {
    response.set_data(TRY(Ask(request.ask(), controlled, has_gone)));
  } else if (request.has_open()) {
    TRY(bridges.OpenUrl(request.open()));
  } else if (request.has_ports()) {
    response.set_data(TRY(ListPortOwners(request.ports(), session, controlled.watchdog)));
  } else if (request.has_paste()) {
    response.set_data(TRY(bridges.PasteImage()));
  } else {
    TRY(bridges.CopyText(request.copy()));
  }
  return response;
}

}  // namespace

void AnswerInside(int peer, const Controlled& controlled) {
  Result<v1::InsideResponse> served = Serve(peer, controlled);
  v1::InsideResponse response;
  if (served) {
    response = std::move(*served);
  } else {
    response.set_error(served.error().cause);
    response.set_fix(served.error().fix);
  }
  (void)SendFrame(peer, response.SerializeAsString());
}

}  // namespace safehouse
