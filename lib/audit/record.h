#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "safehouse/v1/audit.pb.h"

// The audit log is a hash chain. A record's hash is the SHA-256 of
//
//   <previous hash, 32 bytes> <SHA-256 of its body, 32 bytes> "<sequence> <time> <kind> <session>"
//
// Hashing the body apart lets retention erase it and leave the chain whole.
namespace safehouse {

// Stored: never renumber.
enum class RecordKind : int64_t {
  kUnknown = 0,
  kNote = 1,
  kSessionStarted = 2,
  kDenial = 3,
  kProgram = 4,
  kRule = 5,
  kTraffic = 6,
  kDropped = 7,
  kSessionEnded = 8,
  kRetention = 9,
  kRequest = 10,
  kCommand = 11,
  kFiles = 12,
  kBrokered = 13,
  kPush = 14,
  kSignature = 15,
  kStatus = 16,
};

RecordKind KindOf(const v1::RecordBody& body);
inline int64_t Stored(RecordKind kind) { return static_cast<int64_t>(kind); }

struct RecordHeader {
  int64_t sequence = 0;
  int64_t time = 0;
  int64_t kind = 0;
  std::string_view session;
};

std::string ChainHash(std::string_view previous_hash, std::string_view body_digest,
                      const RecordHeader& header);

// How many denials `event` counts in place of their records, and the reason in words.
int64_t DroppedIn(const v1::Event& event);
std::string WhyDropped(int system_code);

struct AuditRecord {
  int64_t sequence = 0;
  int64_t time_micros = 0;
  std::string session;
  v1::RecordBody body;
  std::string hash;  // in hex
  v1::RecordProof proof;
};

// Leaves only what shows that the record was there.
void Withhold(AuditRecord& record);

}  // namespace safehouse
