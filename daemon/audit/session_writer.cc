#include "daemon/audit/session_writer.h"

#include "lib/base/random.h"
#include "lib/policy/denials.h"
#include "lib/policy/details.h"

namespace safehouse {
namespace {

v1::RecordBody BodyOf(const v1::Event& event) {
  v1::RecordBody body;
  *body.mutable_event() = event;
  if (IsDetail(event)) body.set_salt(RandomHex(12));
  return body;
}

}  // namespace

Result<SessionWriter> SessionWriter::Open(Database& database, const AuditLimits& limits,
                                          std::string id) {
  SessionWriter writer;
  writer.database_ = &database;
  writer.limits_ = limits;
  writer.chain_ = TRY(ChainWriter::Open(database));
  writer.id_ = std::move(id);
  TRY(database.ForEach(
      "SELECT state, last_time, spool_offset, kept_records, kept_bytes, denials, unrecorded, "
      "unchained FROM sessions WHERE id = ?",
      {writer.id_}, [&](const SqlRow& row) {
        writer.stored_ = true;
        int column = 0;
        for (int64_t* field :
             {&writer.state_, &writer.last_time_, &writer.spool_offset_, &writer.kept_records_,
              &writer.kept_bytes_, &writer.denials_, &writer.unrecorded_, &writer.unchained_}) {
          *field = row.Integer(column++);
        }
      }));
  return writer;
}

Result<> SessionWriter::Add(const v1::Event& event) {
  last_time_ = std::max(last_time_, event.time_micros());
  if (event.has_started()) return {};
  if (event.has_ended()) {
    const bool ran = event.ended().launch_failure().empty();
    return End(BodyOf(event), ran ? v1::SESSION_STATE_ENDED : v1::SESSION_STATE_FAILED);
  }
  const int64_t dropped = DroppedIn(event);
  const int64_t denials = event.has_denial() ? RepeatsOf(event.denial()) : dropped;
  if (!IsViewRead(event.denial()) && !event.denial().trial()) denials_ += denials;
  if (HasRoomFor(event)) {
    unrecorded_ += dropped;
    return Record(BodyOf(event));
  }
  unrecorded_ += denials;
  unchained_ += denials;
  return {};
}

bool SessionWriter::HasRoomFor(const v1::Event& event) const {
  if (event.rule().granted_by_user() || event.has_request()) return true;
  // The warden limits these too. They must leave room for denials in a small log.
  if (IsDetail(event)) return kept_bytes_ < limits_.SessionBytes() / 2;
  const bool floods = event.has_dropped() || (event.has_denial() && !event.denial().sensitive() &&
                                              !event.denial().reported_change());
  const int64_t shares = floods ? 1 : 2;
  return kept_records_ < shares * AuditLimits::kSessionRecords &&
         kept_bytes_ < shares * limits_.SessionBytes();
}

Result<> SessionWriter::Start(const v1::Event& event, const DigestedPolicy& policy) {
  const std::string& digest = policy.sha256;
  TRY(database_->Execute("INSERT OR IGNORE INTO session_policies VALUES (?, ?)",
                         {digest, Blob{policy.canonical}}));
  v1::RecordBody body = BodyOf(event);
  body.mutable_event()->clear_time_micros();
  body.set_policy_sha256(digest);
  const int64_t sequence = TRY(chain_.Append(event.time_micros(), id_, body));
  TRY(database_->Execute(
      "INSERT INTO sessions (id, workdir, policy_sha256, started, first_sequence) "
      "VALUES (?, ?, ?, ?, ?)",
      {id_, event.started().workdir(), digest, event.time_micros(), sequence}));
  stored_ = true;
  return {};
}

Result<> SessionWriter::MarkLost() {
  v1::RecordBody body;
  body.mutable_event()->set_time_micros(last_time_);
  body.mutable_event()->mutable_ended();
  body.set_warden_lost(true);
  return End(body, v1::SESSION_STATE_LOST);
}

Result<> SessionWriter::End(const v1::RecordBody& body, v1::SessionState state) {
  if (!is_running()) return {};
  if (unchained_ > 0) {
    v1::Event tally;
    tally.set_time_micros(last_time_);
    tally.mutable_dropped()->set_count(static_cast<uint64_t>(std::exchange(unchained_, 0)));
    TRY(Record(BodyOf(tally)));
  }
  state_ = state;
  return Record(body);
}

Result<> SessionWriter::Record(v1::RecordBody body) {
  const int64_t time = body.event().time_micros();
  body.mutable_event()->clear_time_micros();
  TRY(chain_.Append(time, id_, body));
  ++kept_records_;
  kept_bytes_ += RecordFootprint(body.ByteSizeLong());
  return {};
}

Result<> SessionWriter::Finish() {
  TRY(database_->Execute(
      "UPDATE sessions SET state = ?, last_time = ?, spool_offset = ?, kept_records = ?, "
      "kept_bytes = ?, denials = ?, unrecorded = ?, unchained = ? WHERE id = ?",
      {state_, last_time_, spool_offset_, kept_records_, kept_bytes_, denials_, unrecorded_,
       unchained_, id_}));
  return chain_.Finish();
}

}  // namespace safehouse
