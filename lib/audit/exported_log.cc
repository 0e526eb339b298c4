#include "lib/audit/exported_log.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "lib/audit/record_text.h"
#include "lib/base/base64.h"
#include "lib/base/sha256.h"

namespace safehouse {
namespace {

constexpr int kDeepestField = 8;

// Discarded if it is no JSON, or is nested more deeply than any record.
nlohmann::json ParseLine(std::string_view line) {
  bool too_deep = false;
  const auto keep = [&](int depth, nlohmann::json::parse_event_t /*event*/,
                        nlohmann::json& /*value*/) {
    too_deep |= depth > kDeepestField;
    return !too_deep;
  };
  nlohmann::json parsed = nlohmann::json::parse(line, keep, /*allow_exceptions=*/false);
  return too_deep ? nlohmann::json() : parsed;
}

std::string TextIn(const nlohmann::json& fields, const char* key) {
  const auto found = fields.find(key);
  return found != fields.end() && found->is_string() ? found->get<std::string>() : "";
}

bool MayBeWithheld(int64_t kind) {
  using enum RecordKind;
  return Contains(std::array{kCommand, kFiles, kBrokered, kTraffic}, static_cast<RecordKind>(kind));
}

}  // namespace

void ExportedLogCheck::Report(int64_t sequence, std::string_view what) {
  if (is_broken()) return;
  report_.set_bad_sequence(sequence);
  report_.set_problem(Cat("record ", sequence, " ", what));
}

Result<> ExportedLogCheck::Add(std::string_view line) {
  line = Trim(++lines_ == 1 ? WithoutByteOrderMark(line) : line);
  if (line.empty()) return {};
  const nlohmann::json fields = ParseLine(line);
  const auto sequence = fields.find("sequence");
  const bool is_record =
      sequence != fields.end() && sequence->is_number_unsigned() && *sequence < INT64_MAX;
  if (hashes_.empty() && (!is_record || !fields.contains("proof"))) {
    return Fail(
        Cat("line ", lines_,
            is_record ? " has no proof, which Safehouse 0.1 did not write" : " is no record"),
        "give the JSON Lines that `safehouse audit export` prints");
  }
  if (!is_record) {
    Report(report_.head().sequence() + 1, Cat("is unreadable, on line ", lines_));
    return {};
  }
  AuditRecord record{sequence->get<int64_t>(), 0, TextIn(fields, "session")};
  v1::RecordProof& proof = record.proof;
  const bool has_proof = proof.ParseFromString(FromBase64(TextIn(fields, "proof")));
  if (has_proof && proof.version() > 1)
    return Fail(Cat("line ", lines_, " is in a newer format"), "upgrade Safehouse");
  record.time_micros = proof.time_micros();
  const std::string digest = proof.has_body() ? Sha256(proof.body()) : proof.body_digest();
  record.hash =
      ToHex(ChainHash(proof.previous_hash(), digest,
                      {record.sequence, record.time_micros, proof.kind(), record.session}));
  if (!proof.has_body()) {
    Withhold(record);
  } else if (!record.body.ParseFromString(proof.body())) {
    record.body.Clear();
  }
  const bool is_whole = has_proof && proof.previous_hash().size() == digest.size() &&
                        digest.size() == 32 && (proof.has_body() || MayBeWithheld(proof.kind()));
  if (is_whole && fields == ParseLine(RecordToJson(record).Render())) {
    Link(record);
  } else {
    Report(record.sequence, "was altered");
  }
  return {};
}

void ExportedLogCheck::Link(const AuditRecord& record) {
  const int64_t latest = report_.head().sequence();
  if (!hashes_.empty() && record.sequence <= latest) {
    if (TextAt(hashes_, record.sequence) != record.hash)
      Report(record.sequence, "is out of order, or was replaced");
    return;
  }
  if (!hashes_.empty() && record.sequence > latest + 1) {
    gaps_.emplace_back(latest + 1, record.sequence - 1);
  } else if (!hashes_.empty() && ToHex(record.proof.previous_hash()) != report_.head().hash()) {
    return Report(latest, "was altered: the next one does not follow from it");
  }
  // Anyone could add a record after the kept head, so it cannot explain a gap before that.
  const auto note_removed = [&](int64_t first, int64_t last) {
    if (record.sequence > expected_.sequence()) first = std::max(first, expected_.sequence() + 1);
    if (first <= last) removed_.emplace_back(first, std::min(last, record.sequence));
  };
  note_removed(1, record.body.retention().base().sequence());
  for (const auto& range : record.body.retention().erased())
    note_removed(range.first(), range.last());
  hashes_.emplace_hint(hashes_.end(), record.sequence, record.hash);
  report_.mutable_head()->set_sequence(record.sequence);
  report_.mutable_head()->set_hash(record.hash);
  report_.set_records(report_.records() + 1);
  if (!record.proof.has_body()) ++withheld_;
}

v1::VerifyResponse ExportedLogCheck::Finish() {
  if (hashes_.empty()) Report(1, "is missing: the file is empty");
  std::ranges::sort(removed_);
  auto range = removed_.begin();
  for (const auto& [first, last] : gaps_) {
    int64_t missing = first;
    for (; range != removed_.end() && range->first <= missing; ++range) {
      missing = std::max(missing, std::min(range->second, last) + 1);
      if (range->second > last) break;  // it may cover the next gap too
    }
    if (missing <= last) Report(missing, "is missing");
    report_.set_removed_by_retention(report_.removed_by_retention() + last - first + 1);
  }
  if (!expected_.hash().empty() && TextAt(hashes_, expected_.sequence()) != expected_.hash()) {
    Report(expected_.sequence(),
           hashes_.contains(expected_.sequence())
               ? "is not the head that you kept: it or an earlier one was rewritten"
               : "is the head that you kept, and is not in this file");
  }
  return report_;
}

}  // namespace safehouse
