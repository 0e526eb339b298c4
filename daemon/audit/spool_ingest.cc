#include "daemon/audit/spool_ingest.h"

#include <cstdio>

#include "daemon/audit/chain.h"
#include "daemon/server/log.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/sha256.h"
#include "lib/ipc/canonical.h"
#include "lib/ipc/spool.h"

namespace safehouse {
namespace {

// Shared among the spools of a round, which bounds both its memory and how long others wait.
constexpr size_t kEventsPerRound = 4000;
constexpr size_t kSpoolsPerRound = 32;
constexpr size_t kMaxRememberedPolicyBytes = 1 << 19;

std::string DamagedSpoolPath(const std::string& spool) { return spool + ".damaged"; }

}  // namespace

struct SpoolIngest::Intake {
  std::string session;
  SpoolBatch batch;
  std::shared_ptr<const DigestedPolicy> policy;  // of a new session
  bool is_new = false;
  bool is_last = false;  // nothing more will come
  bool is_damaged = false;
};

Result<std::map<std::string, uint64_t>> SpoolIngest::FindGoals() {
  constexpr std::string_view kSuffix = ".spool";
  std::map<std::string, uint64_t> goals;
  TRY(store_.Query([&](Database& database) {
    return database.ForEach("SELECT id FROM sessions WHERE state = 1", {},
                            [&](const SqlRow& row) { goals.emplace(row.Bytes(0), 0); });
  }));
  const std::string directory = SessionsDirectory(state_directory_);
  if (FileType(directory) == 0) return goals;
  for (const DirectoryEntry& entry : TRY(ListDirectory(directory))) {
    struct stat status {};
    if (entry.type == S_IFREG && entry.name.ends_with(kSuffix) && entry.name != kSuffix &&
        stat(JoinPath(directory, entry.name).c_str(), &status) == 0) {
      goals[entry.name.substr(0, entry.name.size() - kSuffix.size())] =
          static_cast<uint64_t>(status.st_size);
    }
  }
  return goals;
}

// Null if `encoded` is no policy. The latest is remembered, since one launch after another has the
// same policy, and reading it is most of the cost of storing a session.
std::shared_ptr<const DigestedPolicy> SpoolIngest::Digest(std::string encoded) {
  if (latest_policy_ && latest_policy_->encoded == encoded) return latest_policy_;
  v1::Policy policy;
  if (!policy.ParseFromString(encoded)) return nullptr;
  const auto digested = std::make_shared<DigestedPolicy>();
  digested->encoded = std::move(encoded);
  digested->canonical = CanonicalBytes(policy);
  digested->sha256 = Sha256Hex(digested->canonical);
  if (digested->encoded.size() <= kMaxRememberedPolicyBytes) latest_policy_ = digested;
  return digested;
}

Result<SpoolIngest::Intake> SpoolIngest::ReadNext(const std::string& session, size_t max_events) {
  Intake intake{.session = session, .is_new = true};
  TRY(store_.Query([&](Database& database) {
    return database.ForEach("SELECT spool_offset, state FROM sessions WHERE id = ?", {session},
                            [&](const SqlRow& row) {
                              intake.is_new = false;
                              intake.batch.next_offset = static_cast<uint64_t>(row.Integer(0));
                              intake.is_last = row.Integer(1) != v1::SESSION_STATE_RUNNING;
                            });
  }));
  if (intake.is_last) return intake;
  const Result<UniqueFd> spool = OpenFile(SpoolPath(state_directory_, session), O_RDONLY);
  if (!spool) {
    intake.is_last = spool.error().system_code == ENOENT;
    if (!intake.is_last) LogError(spool.error());
    return intake;
  }
  const bool abandoned = !SpoolHasWriter(spool->get());
  Result<SpoolBatch> batch = ReadSpool(spool->get(), intake.batch.next_offset, max_events);
  if (!batch && batch.error().system_code != EBADMSG) return intake;  // as for a newer format
  const bool starts = batch && !batch->events.empty() && batch->events[0].started().id() == session;
  if (starts && intake.is_new) intake.policy = Digest(std::move(batch->encoded_policy));
  if (!batch || (intake.is_new && !intake.policy)) {
    intake.is_last = intake.is_damaged = abandoned;
    return intake;
  }
  intake.batch = std::move(*batch);
  const bool ends = !intake.batch.events.empty() && intake.batch.events.back().has_ended();
  intake.is_last = ends || (abandoned && !intake.batch.more);
  return intake;
}

Result<> SpoolIngest::Keep(Database& database, const Intake& intake) const {
  SessionWriter writer = TRY(SessionWriter::Open(database, limits_, intake.session));
  if (intake.policy) TRY(writer.Start(intake.batch.events[0], *intake.policy));
  for (const v1::Event& event : intake.batch.events) TRY(writer.Add(event));
  writer.SetSpoolOffset(intake.batch.next_offset);
  if (intake.is_last) TRY(writer.MarkLost());
  TRY(writer.Finish());
  if (!intake.is_damaged) return {};
  return AppendAuditNote(database,
                         {"spool.damaged", intake.session,
                          Cat("unreadable from byte ", intake.batch.next_offset, "; kept as ",
                              DamagedSpoolPath(SpoolPath(state_directory_, intake.session)))});
}

void SpoolIngest::Retire(const Intake& intake) const {
  const std::string spool = SpoolPath(state_directory_, intake.session);
  if (intake.is_damaged) {
    LogError({Cat("set aside the damaged spool ", spool)});
    rename(spool.c_str(), DamagedSpoolPath(spool).c_str());
  } else {
    unlink(spool.c_str());
  }
  unlink(ControlSocketPath(state_directory_, intake.session).c_str());
}

Result<bool> SpoolIngest::TakeRound(std::deque<Goal>& goals) {
  const std::lock_guard lock(round_mutex_);
  const size_t turns = std::min(goals.size(), kSpoolsPerRound);
  std::vector<Intake> intakes;
  for (size_t turn = 0; turn < turns; ++turn) {
    Goal goal = std::move(goals.front());
    goals.pop_front();
    Intake intake = TRY(ReadNext(goal.first, kEventsPerRound / turns));
    // Stopping at the goal lets a query be answered while a session goes on flooding.
    if (intake.batch.more && !intake.is_last && intake.batch.next_offset <= goal.second) {
      goals.push_back(std::move(goal));
    }
    if (intake.is_last || !intake.batch.events.empty()) intakes.push_back(std::move(intake));
  }
  if (intakes.empty()) return false;
  const auto keep_all = [&](Database& database) -> Result<> {
    for (const Intake& intake : intakes) TRY(Keep(database, intake));
    return {};
  };
  TRY(store_.Write(keep_all));
  bool sessions_changed = false;
  for (const Intake& intake : intakes) {
    if (intake.is_last) Retire(intake);
    sessions_changed = sessions_changed || intake.is_new || intake.is_last;
  }
  return sessions_changed;
}

Result<bool> SpoolIngest::Drain() {
  const std::map<std::string, uint64_t> found = TRY(FindGoals());
  std::deque<Goal> goals(found.begin(), found.end());
  bool sessions_changed = false;
  while (!goals.empty()) sessions_changed = TRY(TakeRound(goals)) || sessions_changed;
  return sessions_changed;
}

}  // namespace safehouse
