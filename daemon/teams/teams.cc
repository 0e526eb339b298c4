#include "daemon/teams/teams.h"

#include "daemon/audit/chain.h"
#include "daemon/server/log.h"
#include "lib/base/clock.h"
#include "lib/base/paths.h"
#include "lib/compiler/team/manifest.h"
#include "lib/ipc/policy_helper.h"

namespace safehouse {
namespace {

constexpr int kBackgroundFetchSeconds = 120;
// Within the time that a client waits for a policy.
constexpr int kLaunchFetchSeconds = 15;
constexpr int64_t kRetryAfterOwnFailureSeconds = 60;

// Why no session may start under this team's set; empty if one may.
std::string WhyUnusable(const TeamStanding& team) {
  const std::string& name = team.membership.team;
  if (!team.set || team.set->version < team.membership.min_version) {
    return Cat("team ", name, " binds this ",
               team.membership.enrolment.empty() ? "user" : "machine",
               ", but its current set is not here");
  }
  if (team.ExpiryMicros() != 0 && NowMicros() > team.ExpiryMicros()) {
    return Cat("the set of team ", team.set->Stamp(), " has expired, after ",
               team.set->offline_days, " days without a sync");
  }
  return "";
}

}  // namespace

int64_t TeamStanding::ExpiryMicros() const {
  if (!set || set->offline_days == 0) return 0;
  return stored.synced_micros + set->offline_days * kMicrosPerDay;
}

Result<TeamStanding> Teams::Stand(Database& database, Membership membership) {
  TeamStanding team{std::move(membership)};
  team.sync = TRY(ReadSyncState(database, team.membership.team));
  const std::optional<StoredSet> stored = TRY(ReadStoredSet(database, team.membership));
  if (!stored) return team;
  team.stored = *stored;
  const std::lock_guard lock(cache_mutex_);
  VerifiedSet& cached = cache_[team.membership.team];
  if (cached.manifest_sha256 != stored->trust.manifest_sha256) {
    const v1::FetchedSet files = TRY(ReadStoredFiles(database, team.membership));
    Result<VerifiedSet> verified = VerifySet(files, stored->trust);
    if (!verified) {
      if (team.sync.failures == 0) team.sync.error = verified.error();
      return team;
    }
    cached = std::move(*verified);
  }
  team.set = cached.set;
  return team;
}

Result<std::vector<TeamStanding>> Teams::Survey() {
  std::vector<TeamStanding> teams;
  for (const Membership& membership : TRY(ListMemberships(state_directory_)))
    teams.push_back(TRY(store_.Query(std::bind_front(&Teams::Stand, this), membership)));
  return teams;
}

Result<std::vector<TeamStanding>> Teams::InForce() {
  std::vector<TeamStanding> teams = TRY(Survey());
  for (TeamStanding& team : teams) {
    const std::string why = WhyUnusable(team);
    if (why.empty()) continue;
    if (const Result<> synced = Sync(team.membership, kLaunchFetchSeconds); !synced) {
      return Fail(Cat(why, ": ", synced.error().cause),
                  "run `safehouse team sync` where its source can be reached");
    }
    team = TRY(store_.Query(std::bind_front(&Teams::Stand, this), team.membership));
    if (!WhyUnusable(team).empty()) return Fail(why, "run `safehouse team sync`");
  }
  return teams;
}

Result<Membership> Teams::Find(std::string_view team) const {
  for (Membership& membership : TRY(ListMemberships(state_directory_))) {
    if (membership.team == team) return std::move(membership);
  }
  return FailWithCode(ENOENT, Cat("team ", team), "`safehouse team status` lists your teams");
}

Result<std::string> Teams::Join(const v1::JoinTeamRequest& request) {
  TRY(SetSource::Parse(request.set().source()));
  const PublicKey key = TRY(PublicKey::Parse(request.public_key()));
  const std::string name = TRY(VerifySet(request.set(), {key})).set->name;
  const Result<> joined = store_.Write([&](Database& database) -> Result<> {
    Result<Membership> membership = Find(name);
    if (!membership && membership.error().system_code != ENOENT) return Failure(membership.error());
    if (!membership) {
      TRY(ForgetTeam(database, name));
      membership = Membership{name, "", key};
    }
    const std::optional<StoredSet> stored = TRY(ReadStoredSet(database, *membership));
    if (key != membership->key && !(stored && key == stored->trust.key)) {
      return Fail(Cat("you are in a team called ", name, " already, with another key"),
                  Cat("if this one is to replace it: safehouse team leave ", name));
    }
    TRY(AcceptSet(database, *membership, request.set()));
    if (!membership->enrolment.empty()) return {};
    membership->source = request.set().source();
    return SaveMembership(state_directory_, *membership);
  });
  TRY(joined);
  alarm_.Ring();
  return name;
}

Result<> Teams::Leave(std::string_view team, const std::function<void()>& deliver) {
  TRY(CheckMayLeave(state_directory_, team));
  TRY(store_.Write(AppendAuditNote, AuditNote{"team.leave", std::string(team), ""}));
  deliver();
  return store_.Write([&](Database& database) -> Result<> {
    TRY(ForgetTeam(database, team));
    return RemoveMembership(state_directory_, team);
  });
}

Result<> Teams::Conclude(const std::string& team, const Result<v1::FetchedSet>& fetched) {
  // The membership is looked up under the write lock, since the user may have left meanwhile.
  Result<> outcome = store_.Write([&](Database& database) -> Result<> {
    const Membership membership = TRY(Find(team));
    if (!fetched) return Failure(fetched.error());
    return AcceptSet(database, membership, *fetched);
  });
  if (!outcome && Find(team)) TRY(store_.Write(RecordSyncFailure, team, outcome.error()));
  alarm_.Ring();
  return outcome;
}

Result<> Teams::Sync(const Membership& membership, int timeout_seconds) {
  v1::FetchRequest request;
  *request.mutable_previous() = TRY(store_.Query(ReadStoredFiles, membership));
  request.set_timeout_seconds(timeout_seconds);
  request.set_ca_file(membership.ca_file);
  request.set_scratch_directory(JoinPath(state_directory_, "team-fetches"));
  return Conclude(membership.team,
                  CallPolicyHelper<v1::FetchedSet>("fetch", request, timeout_seconds + 5));
}

Result<std::optional<int64_t>> Teams::SyncWhatIsDue() {
  std::optional<int64_t> earliest;
  for (const TeamStanding& team : TRY(Survey())) {
    int64_t next = team.sync.next_micros;
    // No interval is as long as a day, so such a time means that the clock was set back.
    if (next <= NowMicros() || next > NowMicros() + kMicrosPerDay) {
      if (const Result<> synced = Sync(team.membership, kBackgroundFetchSeconds); !synced) {
        LogError({Cat("team ", team.membership.team, ": ", synced.error().cause)});
      }
      next = NowMicros() + kRetryAfterOwnFailureSeconds * kMicrosPerSecond;
    }
    earliest = std::min(earliest.value_or(next), next);
  }
  return earliest;
}

void Teams::SyncForever() {
  for (;;) {
    const Result<std::optional<int64_t>> next = SyncWhatIsDue();
    if (!next) LogError(next.error());
    alarm_.Wait(next.value_or(NowMicros() + kRetryAfterOwnFailureSeconds * kMicrosPerSecond));
  }
}

}  // namespace safehouse
