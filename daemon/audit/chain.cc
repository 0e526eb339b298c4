#include "daemon/audit/chain.h"

#include <utility>

#include "lib/base/clock.h"
#include "lib/base/sha256.h"
#include "lib/base/strings.h"

namespace safehouse {

int64_t FoldOf(const v1::Denial& denial) {
  // A session chooses these names, and must not be able to hide one denial among another's repeats.
  const std::string digest =
      Sha256(Cat(static_cast<int>(denial.operation()),
                 denial.reported_change() ? "c"
                 : denial.trial()         ? "t"
                                          : "r",
                 denial.action(), '\0', denial.process(), '\0', denial.target(), '\0',
                 denial.reported_change() ? denial.fix()
                 : denial.trial()         ? denial.rule()
                                          : ""));
  uint64_t fold = 0;
  for (size_t i = 0; i < sizeof fold; ++i) fold = fold << 8 | static_cast<uint8_t>(digest[i]);
  return static_cast<int64_t>(fold);
}

int64_t RepeatsOf(const v1::Denial& denial) {
  return static_cast<int64_t>(std::clamp<uint64_t>(denial.count(), 1, uint64_t{1} << 40));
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

Result<std::vector<AuditRecord>> ReadAuditRecords(Database& database, int64_t after_sequence,
                                                  int64_t limit) {
  std::vector<AuditRecord> records;
  std::string previous;
  const auto read = [&](const SqlRow& row) -> Result<bool> {
    const int64_t sequence = row.Integer(0);
    if (records.empty() || records.back().sequence != sequence - 1) {
      previous =
          TRY(database.QueryBytes("SELECT hash FROM records WHERE sequence = ?1 UNION ALL "
                                  "SELECT hash FROM erased_records WHERE sequence = ?1 UNION ALL "
                                  "SELECT base_hash FROM chain",
                                  {sequence - 1}))
              .value_or("");
    }
    // An unreadable body is exported as of unknown kind, so that the rest can be saved.
    AuditRecord& record = records.emplace_back(
        AuditRecord{sequence, row.Integer(1), std::string(row.Bytes(2)),
                    ParseRecordBody(row.Bytes(3)).value_or(v1::RecordBody()), ToHex(row.Bytes(4))});
    record.proof.set_version(1);
    record.proof.set_previous_hash(std::exchange(previous, row.Bytes(4)));
    record.proof.set_time_micros(record.time_micros);
    record.proof.set_kind(row.Integer(5));
    record.proof.set_body(std::string(row.Bytes(3)));
    return true;
  };
  TRY(database.Scan(
      "SELECT sequence, time, session, body, hash, kind FROM records WHERE sequence > ? "
      "ORDER BY sequence LIMIT ?",
      {after_sequence, limit}, read));
  return records;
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
