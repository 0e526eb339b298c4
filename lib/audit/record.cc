#include "lib/audit/record.h"

#include <algorithm>

#include "lib/base/result.h"
#include "lib/base/sha256.h"
#include "lib/base/strings.h"

namespace safehouse {

RecordKind KindOf(const v1::RecordBody& body) {
  if (body.has_note()) return RecordKind::kNote;
  if (body.has_retention()) return RecordKind::kRetention;
  if (body.has_status()) return RecordKind::kStatus;
  const v1::Event& event = body.event();
  if (event.has_denial()) return RecordKind::kDenial;
  if (event.has_started()) return RecordKind::kSessionStarted;
  if (event.has_program()) return RecordKind::kProgram;
  if (event.has_rule()) return RecordKind::kRule;
  if (event.has_traffic()) return RecordKind::kTraffic;
  if (event.has_request()) return RecordKind::kRequest;
  if (event.has_command()) return RecordKind::kCommand;
  if (event.has_files()) return RecordKind::kFiles;
  if (event.has_brokered()) return RecordKind::kBrokered;
  if (event.has_push()) return RecordKind::kPush;
  if (event.has_signature()) return RecordKind::kSignature;
  if (event.has_dropped()) return RecordKind::kDropped;
  return event.has_ended() ? RecordKind::kSessionEnded : RecordKind::kUnknown;
}

std::string ChainHash(std::string_view previous_hash, std::string_view body_digest,
                      const RecordHeader& header) {
  return Sha256(Cat(previous_hash, body_digest, header.sequence, " ", header.time, " ", header.kind,
                    " ", header.session));
}

int64_t DroppedIn(const v1::Event& event) {
  return static_cast<int64_t>(std::min(event.dropped().count(), uint64_t{1} << 40));
}

std::string WhyDropped(int system_code) {
  if (system_code == 0) return "it went past its share of the log";
  return FailWithCode(system_code, "they could not be written").value().cause;
}

void Withhold(AuditRecord& record) {
  record.body.Clear();
  record.body.mutable_note()->set_action("withheld");
  if (record.proof.has_body()) record.proof.set_body_digest(Sha256(record.proof.body()));
}

}  // namespace safehouse
