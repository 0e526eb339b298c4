#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "daemon/store/store.h"
#include "daemon/teams/alarm.h"
#include "daemon/teams/set_store.h"

namespace safehouse {

// One team as it stands for this user.
struct TeamStanding {
  Membership membership;
  StoredSet stored;
  std::shared_ptr<const TeamSet> set;  // null if there is no usable one
  SyncState sync;

  int64_t ExpiryMicros() const;  // 0: never
};

// Keeps the user's team sets current. Safe from any thread.
class Teams {
 public:
  Teams(Store& store, std::string state_directory)
      : store_(store), state_directory_(std::move(state_directory)) {}

  Result<std::vector<TeamStanding>> Survey();

  // Uses the network only for a set that is missing or has expired, and fails if it stays so.
  Result<std::vector<TeamStanding>> InForce();

  // Returns the team's name.
  Result<std::string> Join(const v1::JoinTeamRequest& request);
  // `deliver` runs once the leaving is on record, while the team still gets records.
  Result<> Leave(std::string_view team, const std::function<void()>& deliver);

  // Puts what was fetched in force, or records why not.
  Result<> Conclude(const std::string& team, const Result<v1::FetchedSet>& fetched);

  [[noreturn]] void SyncForever();

 private:
  Result<TeamStanding> Stand(Database& database, Membership membership);
  Result<Membership> Find(std::string_view team) const;
  Result<> Sync(const Membership& membership, int timeout_seconds);
  Result<std::optional<int64_t>> SyncWhatIsDue();

  Store& store_;
  std::string state_directory_;
  Alarm alarm_;
  std::mutex cache_mutex_;
  std::map<std::string, VerifiedSet, std::less<>> cache_;  // by team
};

}  // namespace safehouse
