#include "daemon/teams/set_store.h"

#include "daemon/audit/chain.h"
#include "daemon/teams/alarm.h"
#include "daemon/teams/export_targets.h"
#include "lib/base/clock.h"

namespace safehouse {
namespace {

constexpr int64_t kFirstRetrySeconds = 30;
constexpr int64_t kLongestRetrySeconds = 3600;

Result<> WriteSyncState(Database& database, std::string_view team, const SyncState& state) {
  return database.Execute(
      "INSERT OR REPLACE INTO team_syncs VALUES (?, ?, ?, ?, ?)",
      {team, state.next_micros, state.failures, state.error.cause, state.error.fix});
}

}  // namespace

Result<std::optional<StoredSet>> ReadStoredSet(Database& database, const Membership& membership) {
  std::optional<StoredSet> stored;
  const std::string key = membership.key.Base64();
  const auto read = [&](const SqlRow& row) -> Result<bool> {
    const PublicKey pinned = TRY(PublicKey::Parse(row.Bytes(0)));
    stored = {{pinned, membership.team, row.Integer(1), std::string(row.Bytes(2))}, row.Integer(3)};
    return false;
  };
  TRY(
      database.Scan("SELECT pinned_key, version, manifest_sha256, synced FROM team_sets "
                    "WHERE team = ? AND ? IN (first_key, pinned_key)",
                    {membership.team, key}, read));
  return stored;
}

Result<v1::FetchedSet> ReadStoredFiles(Database& database, const Membership& membership) {
  const auto bytes =
      TRY(database.QueryBytes("SELECT files FROM team_sets WHERE team = ?", {membership.team}));
  v1::FetchedSet set;
  if (!set.ParseFromString(bytes.value_or(""))) set.Clear();
  if (set.source() == Cat("git+", membership.source)) return set;
  // An ETag means nothing to another server.
  if (set.source() != membership.source) {
    for (v1::FetchedSet::File& file : *set.mutable_files()) file.clear_etag();
  }
  set.set_source(membership.source);
  return set;
}

Result<SyncState> ReadSyncState(Database& database, std::string_view team) {
  SyncState state;
  TRY(database.ForEach("SELECT next_time, failures, error, fix FROM team_syncs WHERE team = ?",
                       {team}, [&](const SqlRow& row) {
                         state = {row.Integer(0),
                                  row.Integer(1),
                                  {std::string(row.Bytes(2)), std::string(row.Bytes(3))}};
                       }));
  return state;
}

Result<> AcceptSet(Database& database, const Membership& membership,
                   const v1::FetchedSet& fetched) {
  const std::optional<StoredSet> stored = TRY(ReadStoredSet(database, membership));
  const SetTrust trust = stored ? stored->trust : SetTrust{membership.key, membership.team};
  const VerifiedSet verified = TRY(VerifySet(fetched, trust));
  const TeamSet& set = *verified.set;
  if (set.version < membership.min_version) {
    return Fail(Cat("version ", set.version, " is older than the min_version ",
                    membership.min_version, " of ", membership.enrolment),
                "publish the newer set");
  }
  const std::string first_key = membership.key.Base64();
  const std::string pinned_key = verified.key.Base64();
  const std::string files = fetched.SerializeAsString();
  TRY(database.Execute("INSERT OR REPLACE INTO team_sets VALUES (?, ?, ?, ?, ?, ?, ?)",
                       {set.name, first_key, pinned_key, set.version, verified.manifest_sha256,
                        NowMicros(), Blob{files}}));
  TRY(WriteSyncState(database, set.name, {NowMicros() + JitteredMicros(set.sync_minutes * 60)}));
  std::optional<ExportTarget> target = set.export_target;
  if (target && target->ca_file.empty()) target->ca_file = membership.ca_file;
  TRY(SetExportTarget(database, set.name, target));
  if (set.version == trust.version) return {};
  const std::string detail =
      Cat("version ", stored ? Cat(trust.version, " to ") : "", set.version, ", key ",
          verified.key.IdText(), ", manifest sha256 ", verified.manifest_sha256);
  return AppendAuditNote(database, {stored ? "team.sync" : "team.join", set.name, detail});
}

Result<> RecordSyncFailure(Database& database, std::string_view team, const Error& error) {
  const int64_t failures = TRY(ReadSyncState(database, team)).failures + 1;
  const int64_t seconds = BackoffSeconds(failures, kFirstRetrySeconds, kLongestRetrySeconds);
  TRY(WriteSyncState(database, team, {NowMicros() + JitteredMicros(seconds), failures, error}));
  // Once for each run of failures, so that a laptop on a plane does not fill the log.
  if (failures > 1) return {};
  return AppendAuditNote(database, {"team.sync_failed", std::string(team), error.cause});
}

Result<> ForgetTeam(Database& database, std::string_view team) {
  TRY(database.Execute("DELETE FROM team_sets WHERE team = ?", {team}));
  TRY(database.Execute("DELETE FROM team_syncs WHERE team = ?", {team}));
  return SetExportTarget(database, team, std::nullopt);
}

}  // namespace safehouse
