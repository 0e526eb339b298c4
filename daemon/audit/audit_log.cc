#include "daemon/audit/audit_log.h"

#include <poll.h>

#include <array>
#include <thread>

#include "daemon/audit/queries.h"
#include "daemon/audit/retention.h"
#include "daemon/audit/session_writer.h"
#include "daemon/server/log.h"
#include "lib/base/clock.h"
#include "lib/base/files.h"
#include "lib/history/store.h"
#include "lib/ipc/spool.h"
#include "lib/ipc/warden_control.h"

namespace safehouse {
namespace {

// Gathers a burst into one transaction, and leaves the processor to a session that is launching.
constexpr std::chrono::milliseconds kDoorbellPause{25};
// What has grown old is removed on an idle machine too.
constexpr int kLongestWaitMillis = 3600 * 1000;

Result<> AppendToSession(Database& database, const AuditLimits& limits, const std::string& session,
                         const std::vector<v1::Event>& events) {
  SessionWriter writer = TRY(SessionWriter::Open(database, limits, session));
  if (!writer.is_stored()) return FailWithCode(ENOENT, Cat("cannot find session ", session));
  for (const v1::Event& event : events) TRY(writer.Add(event));
  return writer.Finish();
}

}  // namespace

AuditLog::AuditLog(Store& store, const AuditLimits& limits, const std::string& state_directory)
    : store_(store),
      limits_(limits),
      state_directory_(state_directory),
      ingest_(store, limits, state_directory) {}

Result<> AuditLog::StartListening() {
  const std::string path = DoorbellPath(state_directory_);
  if (FileType(path) != S_IFIFO) {
    unlink(path.c_str());
    if (mkfifo(path.c_str(), 0600) != 0) {
      return FailWithErrno("cannot create", path);
    }
  }
  // Open for writing too, or the last warden to close it would leave it readable for ever.
  doorbell_ = TRY(OpenFile(path, O_RDWR | O_NONBLOCK));
  std::thread([this] { AnswerDoorbell(); }).detach();
  return {};
}

void AuditLog::AnswerDoorbell() {
  auto backups_due = std::chrono::steady_clock::now();
  for (;;) {
    std::this_thread::sleep_for(kDoorbellPause);
    std::array<char, 4096> rings;
    while (read(doorbell_.get(), rings.data(), rings.size()) > 0) {
    }
    const auto began = std::chrono::steady_clock::now();
    CatchUp();
    if (const Result<> applied = ApplyRetention(store_, limits_); !applied) {
      LogError(applied.error());
    }
    if (began >= backups_due) {
      RemoveOldBackups(state_directory_, limits_);
      RemoveExpiredHistories(HistoryStore(state_directory_));
      backups_due = began + std::chrono::hours(1);
    }
    pollfd wait{doorbell_.get(), POLLIN, 0};
    RetryOnInterrupt([&] { return poll(&wait, 1, kLongestWaitMillis); });
  }
}

std::vector<v1::Notice> AuditLog::CatchUp() {
  const Result<bool> sessions_changed = ingest_.Drain();
  std::unique_lock lock(mutex_);
  const std::map<std::string, v1::Event> unstored = std::exchange(unstored_, {});
  const std::vector<std::function<void()>> listeners = on_sessions_changed_;
  lock.unlock();
  for (const auto& [session, tally] : unstored) (void)Add(session, {tally});
  if (sessions_changed.value_or(false)) {
    for (const auto& notify : listeners) notify();
  }
  if (sessions_changed) return {};
  LogError(sessions_changed.error());
  v1::Notice notice;
  notice.set_text("the latest events are waiting to be stored: " + sessions_changed.error().cause);
  notice.set_fix(sessions_changed.error().fix);
  return {notice};
}

Result<std::vector<SessionFeed::Session>> AuditLog::Running() {
  CatchUp();
  v1::ListSessionsRequest request;
  request.set_only_running(true);
  const v1::SessionList list = TRY(store_.Query(ListSessions, request));
  return Mapped(list.sessions(), [](const v1::SessionSummary& summary) {
    return Session{summary.started().id(), summary.started().pid()};
  });
}

Result<v1::Policy> AuditLog::PolicyOf(const std::string& session) {
  return TRY(store_.Query(CurrentSessionPolicy, session)).policy();
}

Result<> AuditLog::Add(const std::string& session, const std::vector<v1::Event>& events) {
  Result<> stored = store_.Write(AppendToSession, limits_, session, events);
  if (stored) (void)WriteAll(doorbell_.get(), "\n");  // for retention's sake
  // So that the session can list these too, and offer to save a grant.
  for (const v1::Event& event : events) {
    if (!event.has_denial() || event.denial().quiet()) continue;
    v1::ControlRequest news;
    *news.mutable_refused() = event.denial();
    if (!AskWarden(state_directory_, session, news, 1)) break;
  }
  if (stored || stored.error().system_code == ENOENT) return stored;
  // These have no spool to wait in, so they are counted until the database takes writes again.
  const std::lock_guard lock(mutex_);
  v1::Event& tally = unstored_[session];
  tally.set_time_micros(NowMicros());
  v1::DenialsDropped& dropped = *tally.mutable_dropped();
  dropped.set_system_code(stored.error().system_code == 0 ? EIO : stored.error().system_code);
  for (const v1::Event& event : events) {
    dropped.set_count(dropped.count() + event.denial().count() + event.dropped().count());
  }
  return stored;
}

void AuditLog::OnSessionsChanged(std::function<void()> notify) {
  const std::lock_guard lock(mutex_);
  on_sessions_changed_.push_back(std::move(notify));
}

void AuditLog::SetCaveat(std::string caveat) {
  const std::lock_guard lock(mutex_);
  caveat_ = std::move(caveat);
}

void AuditLog::BeforeListing(std::function<bool()> catch_up) {
  const std::lock_guard lock(mutex_);
  before_listing_ = std::move(catch_up);
}

std::string AuditLog::CatchUpWithFeed() {
  std::unique_lock lock(mutex_);
  const std::function<bool()> catch_up = before_listing_;
  lock.unlock();
  if (catch_up && !catch_up())
    return "the system log is still being read; ask again for the latest denials";
  lock.lock();
  return caveat_;
}

}  // namespace safehouse
