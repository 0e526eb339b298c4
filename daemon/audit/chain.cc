#include "daemon/audit/chain.h"

#include "lib/base/clock.h"
#include "lib/base/sha256.h"
#include "lib/base/strings.h"

namespace safehouse {

RecordKind KindOf(const v1::RecordBody& body) {
  if (body.has_note()) return RecordKind::kNote;
  if (body.has_retention()) return RecordKind::kRetention;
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

int64_t FoldOf(const v1::Denial& denial) {
  // A session chooses these names, and must not be able to hide one denial among another's repeats.
  const std::string digest =
      Sha256(Cat(static_cast<int>(denial.operation()), denial.reported_change() ? "c" : "r",
                 denial.action(), '\0', denial.process(), '\0', denial.target(), '\0',
                 denial.reported_change() ? denial.fix() : ""));
  uint64_t fold = 0;
  for (size_t i = 0; i < sizeof fold; ++i) fold = fold << 8 | static_cast<uint8_t>(digest[i]);
  return static_cast<int64_t>(fold);
}

int64_t RepeatsOf(const v1::Denial& denial) {
  return static_cast<int64_t>(std::clamp<uint64_t>(denial.count(), 1, uint64_t{1} << 40));
}

int64_t DroppedIn(const v1::Event& event) {
  return static_cast<int64_t>(std::min(event.dropped().count(), uint64_t{1} << 40));
}

std::string WhyDropped(int system_code) {
  if (system_code == 0) return "it went past its share of the log";
  return FailWithCode(system_code, "they could not be written").value().cause;
}

Result<v1::RecordBody> ParseRecordBody(std::string_view bytes) {
  v1::RecordBody body;
  if (!body.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return Fail("a record of the audit log is unreadable", "safehouse audit verify");
  }
  return body;
}

Result<> ForEachEvent(Database& database, const std::string& session, RecordKind kind,
                      const std::function<void(const v1::Event&)>& visit) {
  return database.Scan(
      "SELECT body, time FROM records WHERE session = ? AND kind = ? AND fold IS NULL "
      "ORDER BY sequence",
      {session, Stored(kind)}, [&](const SqlRow& row) -> Result<bool> {
        v1::RecordBody body = TRY(ParseRecordBody(row.Bytes(0)));
        body.mutable_event()->set_time_micros(row.Integer(1));
        visit(body.event());
        return true;
      });
}

Result<int64_t> HeadSequence(Database& database) {
  return database.QueryInteger("SELECT head_sequence FROM chain");
}

Result<ChainWriter> ChainWriter::Open(Database& database) {
  ChainWriter writer;
  writer.database_ = &database;
  TRY(database.ForEach("SELECT head_sequence, head_hash FROM chain", {}, [&](const SqlRow& row) {
    writer.sequence_ = row.Integer(0);
    writer.hash_ = row.Bytes(1);
  }));
  return writer;
}

Result<int64_t> ChainWriter::Append(int64_t time, std::string_view session,
                                    const v1::RecordBody& body) {
  const std::string bytes = body.SerializeAsString();
  const RecordHeader header{++sequence_, time, Stored(KindOf(body)), session};
  hash_ = ChainHash(hash_, Sha256(bytes), header);
  SqlValues values{header.sequence, time, session, header.kind, Blob{bytes}, Blob{hash_}};
  if (body.event().has_denial()) {
    const v1::Denial& denial = body.event().denial();
    values.insert(values.end(), {FoldOf(denial), int64_t{denial.quiet()}, RepeatsOf(denial)});
  }
  TRY(database_->Execute(
      "INSERT INTO records (sequence, time, session, kind, body, hash, fold, quiet, repeats) "
      "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
      values));
  return header.sequence;
}

Result<> ChainWriter::Finish() {
  return database_->Execute("UPDATE chain SET head_sequence = ?, head_hash = ?",
                            {sequence_, Blob{hash_}});
}

Result<> AppendOneRecord(Database& database, const v1::RecordBody& body) {
  ChainWriter chain = TRY(ChainWriter::Open(database));
  TRY(chain.Append(NowMicros(), "", body));
  return chain.Finish();
}

Result<> AppendAuditNote(Database& database, const AuditNote& note) {
  v1::RecordBody body;
  body.mutable_note()->set_action(note.action);
  body.mutable_note()->set_subject(note.subject);
  body.mutable_note()->set_detail(note.detail);
  return AppendOneRecord(database, body);
}

}  // namespace safehouse
