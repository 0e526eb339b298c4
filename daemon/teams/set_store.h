#pragma once

#include <optional>

#include "daemon/store/database.h"
#include "daemon/teams/memberships.h"
#include "lib/compiler/team/verify.h"

// The last good set of each team, and how its latest sync went.
namespace safehouse {

struct StoredSet {
  SetTrust trust;
  int64_t synced_micros = 0;
};

struct SyncState {
  int64_t next_micros = 0;
  int64_t failures = 0;
  Error error;
};

// Nothing if there is none, or it was stored under a key that the membership does not name.
Result<std::optional<StoredSet>> ReadStoredSet(Database& database, const Membership& membership);
Result<v1::FetchedSet> ReadStoredFiles(Database& database, const Membership& membership);
Result<SyncState> ReadSyncState(Database& database, std::string_view team);

// Verifies `fetched` against what is stored and puts it in force, or fails and changes nothing.
Result<> AcceptSet(Database& database, const Membership& membership, const v1::FetchedSet& fetched);

// Schedules the next attempt, later with each failure.
Result<> RecordSyncFailure(Database& database, std::string_view team, const Error& error);

Result<> ForgetTeam(Database& database, std::string_view team);

}  // namespace safehouse
