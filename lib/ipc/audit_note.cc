#include "lib/ipc/audit_note.h"

#include "lib/base/diagnostics.h"
#include "lib/ipc/daemon_client.h"
#include "safehouse/v1/audit.pb.h"

namespace safehouse {

void RecordAction(std::string_view action, std::string_view subject, std::string_view detail) {
  v1::RecordBody::Note note;
  note.set_action(std::string(action));
  note.set_subject(std::string(subject));
  note.set_detail(std::string(detail));
  const auto recorded = DaemonClient::Connect().and_then([&](DaemonClient daemon) {
    return daemon.Call<v1::NoteResponse>("safehouse.v1.Audit/Note", note);
  });
  if (!recorded)
    PrintWarning(Cat("this is not in the audit log: ", recorded.error().cause),
                 recorded.error().fix);
}

}  // namespace safehouse
