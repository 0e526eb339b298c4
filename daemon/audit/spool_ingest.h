#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <string>

#include "daemon/audit/session_writer.h"
#include "daemon/store/store.h"

namespace safehouse {

// Moves events from the wardens' spools into the audit log, each exactly once: a spool's offset is
// stored in the transaction that stores its events.
class SpoolIngest {
 public:
  SpoolIngest(Store& store, const AuditLimits& limits, std::string state_directory)
      : store_(store), limits_(limits), state_directory_(std::move(state_directory)) {}

  // Takes in all that had been written when it was called, a batch from each spool in turn, and
  // ends the sessions whose wardens are gone. Safe from any thread. True if a session started or
  // ended.
  Result<bool> Drain();

 private:
  // A session, and how far its spool must be read.
  using Goal = std::pair<std::string, uint64_t>;
  struct Intake;

  Result<std::map<std::string, uint64_t>> FindGoals();
  Result<bool> TakeRound(std::deque<Goal>& goals);
  Result<Intake> ReadNext(const std::string& session, size_t max_events);
  std::shared_ptr<const DigestedPolicy> Digest(std::string encoded);
  Result<> Keep(Database& database, const Intake& intake) const;
  void Retire(const Intake& intake) const;

  Store& store_;
  AuditLimits limits_;
  std::string state_directory_;
  std::mutex round_mutex_;  // guards what follows, too
  std::shared_ptr<const DigestedPolicy> latest_policy_;
};

}  // namespace safehouse
