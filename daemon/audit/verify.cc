
#include <map>
#include <set>

#include "daemon/audit/chain.h"
#include "lib/base/sha256.h"
#include "lib/base/strings.h"

namespace safehouse {
namespace {

class ChainCheck {
 public:
  ChainCheck(Database& database, const v1::ChainPoint& expected)
      : database_(database), expected_(expected) {}

  Result<v1::VerifyResponse> Run() {
    TRY(database_.ForEach("SELECT base_sequence, base_hash, head_sequence, head_hash FROM chain",
                          {}, [&](const SqlRow& row) {
                            sequence_ = row.Integer(0);
                            hash_ = row.Bytes(1);
                            report_.mutable_head()->set_sequence(row.Integer(2));
                            report_.mutable_head()->set_hash(ToHex(row.Bytes(3)));
                          }));
    report_.set_removed_by_retention(sequence_);
    TRY(ReadRetentionRecords());
    if (!CheckBase()) return report_;
    TRY(database_.Scan(
        "SELECT sequence, time, kind, session, hash, body, 0, fold, quiet, repeats FROM records "
        "UNION ALL SELECT sequence, time, kind, session, hash, body_digest, 1, NULL, NULL, NULL "
        "FROM erased_records ORDER BY sequence",
        {}, [this](const SqlRow& row) { return CheckRecord(row); }));
    if (report_.problem().empty()) CheckHead();
    return report_;
  }

 private:
  enum Column { kSequence, kTime, kKind, kSession, kHash, kBody, kErased, kFold, kQuiet, kRepeats };

  bool Report(int64_t sequence, std::string_view what) {
    report_.set_bad_sequence(sequence);
    report_.set_problem(Cat("record ", sequence, " ", what));
    return false;
  }

  // Taken on trust here; the walk then checks them like any other.
  Result<> ReadRetentionRecords() {
    return database_.ForEach(
        "SELECT body FROM records WHERE session = '' AND kind = ? ORDER BY sequence",
        {Stored(RecordKind::kRetention)}, [&](const SqlRow& row) {
          const v1::RecordBody body = ParseRecordBody(row.Bytes(0)).value_or(v1::RecordBody());
          if (!body.has_retention()) return;
          recorded_base_ = body.retention().base();
          for (const auto& range : body.retention().erased())
            erased_[range.session()].push_back(range);
        });
  }

  bool CheckBase() {
    const bool at_origin = sequence_ == 0 && hash_ == std::string(32, '\0');
    if (sequence_ != recorded_base_.sequence() ||
        (!at_origin && ToHex(hash_) != recorded_base_.hash())) {
      return Report(std::min(sequence_, recorded_base_.sequence()) + 1,
                    "is missing: the log does not start where retention left it");
    }
    if (!expected_.hash().empty() && expected_.sequence() < sequence_) {
      return Report(expected_.sequence(), "is gone, with its hash: retention has passed that head");
    }
    return PassesExpectedHead();
  }

  bool PassesExpectedHead() {
    if (expected_.hash().empty() || expected_.sequence() != sequence_) return true;
    return expected_.hash() == ToHex(hash_) ||
           Report(sequence_, "is not the head that you kept: it or an earlier one was rewritten");
  }

  Result<bool> CheckRecord(const SqlRow& row) {
    const RecordHeader header{row.Integer(kSequence), row.Integer(kTime), row.Integer(kKind),
                              row.Bytes(kSession)};
    if (header.sequence > sequence_ + 1) return Report(sequence_ + 1, "is missing");
    if (header.sequence <= sequence_ || header.sequence > report_.head().sequence()) {
      return Report(header.sequence, "was inserted");
    }
    const bool erased = row.Integer(kErased) != 0;
    const std::string digest = erased ? std::string(row.Bytes(kBody)) : Sha256(row.Bytes(kBody));
    hash_ = ChainHash(hash_, digest, header);
    sequence_ = header.sequence;
    if (hash_ != row.Bytes(kHash)) return Report(sequence_, "was altered or moved");
    if (!PassesExpectedHead()) return false;
    if (erased) {
      report_.set_removed_by_retention(report_.removed_by_retention() + 1);
      return RetentionErased(header) || Report(sequence_, "was erased, and not by retention");
    }
    report_.set_records(report_.records() + 1);
    return CheckDerivedData(row, ParseRecordBody(row.Bytes(kBody)).value_or(v1::RecordBody()));
  }

  bool RetentionErased(const RecordHeader& header) const {
    const auto ranges = erased_.find(header.session);
    return ranges != erased_.end() && std::ranges::any_of(ranges->second, [&](const auto& range) {
             return range.first() <= header.sequence && header.sequence <= range.last();
           });
  }

  // Queries rely on these, so changing them would hide a record as well as removing it would.
  Result<bool> CheckDerivedData(const SqlRow& row, const v1::RecordBody& body) {
    const v1::Denial& denial = body.event().denial();
    const bool indexed = !body.event().has_denial()
                             ? row.IsNull(kFold)
                             : !row.IsNull(kFold) && row.Integer(kFold) == FoldOf(denial) &&
                                   row.Bytes(kQuiet) == (denial.quiet() ? "1" : "0") &&
                                   row.Integer(kRepeats) == RepeatsOf(denial);
    if (!indexed) return Report(sequence_, "was altered");
    if (!body.event().has_started()) return true;
    const int64_t listed = TRY(database_.QueryInteger(
        "SELECT count(*) FROM sessions WHERE id = ? AND first_sequence = ? AND started = ? "
        "AND workdir = ?",
        {row.Bytes(kSession), sequence_, row.Integer(kTime), body.event().started().workdir()}));
    if (listed == 0)
      return Report(sequence_, "starts a session whose entry was altered or removed");
    if (!checked_policies_.insert(body.policy_sha256()).second) return true;
    const auto policy = TRY(database_.QueryBytes(
        "SELECT policy FROM session_policies WHERE sha256 = ?", {body.policy_sha256()}));
    return (policy && Sha256Hex(*policy) == body.policy_sha256()) ||
           Report(sequence_, "starts a session whose stored policy was altered or removed");
  }

  void CheckHead() {
    if (sequence_ < std::max(report_.head().sequence(), expected_.sequence())) {
      Report(sequence_ + 1, "is missing, with all after it");
    } else if (ToHex(hash_) != report_.head().hash()) {
      Report(sequence_, "was altered");
    }
  }

  Database& database_;
  const v1::ChainPoint& expected_;
  v1::VerifyResponse report_;
  int64_t sequence_ = 0;
  std::string hash_;
  v1::ChainPoint recorded_base_;
  std::map<std::string, std::vector<v1::RecordBody::Retention::Erased>, std::less<>> erased_;
  std::set<std::string> checked_policies_;
};

}  // namespace

Result<v1::VerifyResponse> VerifyChain(Database& database, const v1::VerifyRequest& request) {
  return ChainCheck(database, request.expected()).Run();
}

}  // namespace safehouse
