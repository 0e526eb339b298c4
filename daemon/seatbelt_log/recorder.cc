#include "daemon/seatbelt_log/recorder.h"

#include "daemon/seatbelt_log/report.h"
#include "lib/base/clock.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/ipc/handover.h"
#include "lib/policy/denials.h"

namespace safehouse {
namespace {

constexpr size_t kMaxRemembered = 4096;
constexpr size_t kMaxIdentities = 100'000;
constexpr size_t kMaxKnownSessions = 32;
constexpr auto kMaxAgentFileBytes = static_cast<off_t>(kMebibyte);

template <typename Map>
void Remember(Map& sessions, const typename Map::key_type& key, const std::string& session) {
  if (sessions.size() >= kMaxRemembered) sessions.clear();
  sessions[key] = session;
}

// Adds to $SAFEHOUSE_DENIALS, since the warden never sees these. The file lies in the folder that
// the session's policy locks against writing, and is gone once the session has ended.
void TellAgent(const v1::Policy& policy, const std::string& session,
               const std::vector<v1::Event>& events) {
  const auto folder = std::ranges::find_if(policy.files(), [&](const auto& rule) {
    return rule.locked() && rule.path().ends_with(Cat("-", session, "/info"));
  });
  if (folder == policy.files().end()) return;
  const Result<UniqueFd> file = OpenFile(JoinPath(folder->path(), handover::kDenialsFile),
                                         O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK);
  struct stat status {};
  if (!file || fstat(file->get(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_uid != geteuid() || status.st_nlink != 1 || status.st_size > kMaxAgentFileBytes) {
    return;
  }
  std::string lines;
  for (const v1::Event& event : events) {
    if (event.denial().quiet()) continue;
    lines += DenialToJson(event.denial(), event.time_micros(), session).Render() + "\n";
  }
  (void)WriteAll(file->get(), lines);
}

}  // namespace

void ReportRecorder::SetRunning(const std::vector<SessionFeed::Session>& sessions) {
  first_processes_.clear();
  for (const SessionFeed::Session& session : sessions) first_processes_[session.pid] = session.id;
}

std::string ReportRecorder::SessionOf(const SeatbeltReport& report) {
  const std::pair process(report.pid, report.process);
  const std::tuple content(report.process, report.operation, report.target);
  if (!report.session.empty()) {
    Remember(by_process_, process, report.session);
    Remember(by_content_, content, report.session);
    return report.session;
  }
  if (report.pid == 0) return TextAt(by_content_, content);
  const std::string session = TextAt(by_process_, process);
  return session.empty() ? TextAt(first_processes_, report.pid) : session;
}

// Once the set is full, a report that is older than all of it counts as recorded.
bool ReportRecorder::IsNew(const SeatbeltReport& report) {
  if (report.identity.first == 0) return true;
  const auto [place, is_new] = recorded_.insert(report.identity);
  if (recorded_.size() <= kMaxIdentities) return is_new;
  const bool is_oldest = place == recorded_.begin();
  recorded_.erase(recorded_.begin());
  return !is_oldest;
}

const ReportRecorder::KnownSession* ReportRecorder::Find(const std::string& session) {
  if (const auto found = known_.find(session); found != known_.end()) return found->second.get();
  // The report may have overtaken the session's start, which listing the sessions takes in.
  (void)feed_.Running();
  Result<v1::Policy> policy = feed_.PolicyOf(session);
  if (!policy && policy.error().system_code != ENOENT) return nullptr;
  if (known_.size() >= kMaxKnownSessions) known_.clear();
  // An unknown one is another user's or another daemon's, and is remembered as such.
  std::unique_ptr<KnownSession>& known = known_[session];
  if (policy) known = std::make_unique<KnownSession>(std::move(*policy));
  return known.get();
}

void ReportRecorder::Record(const std::vector<SeatbeltReport>& reports) {
  std::map<std::string, std::vector<SeatbeltReport>> by_session;
  for (const SeatbeltReport& report : reports) {
    const std::string session = SessionOf(report);
    if (session.empty() || !IsNew(report)) continue;
    std::vector<SeatbeltReport>& kept = by_session[session];
    const auto same = std::ranges::find_if(kept, [&](const SeatbeltReport& other) {
      return other.pid == report.pid && other.operation == report.operation &&
             other.target == report.target;
    });
    if (same == kept.end()) {
      kept.push_back(report);
    } else {
      same->count += report.count;
    }
  }
  for (const auto& [session, kept] : by_session) {
    const KnownSession* known = Find(session);
    if (known == nullptr) continue;
    std::vector<v1::Event> events(kept.size());
    for (size_t i = 0; i < kept.size(); ++i) {
      events[i].set_time_micros(NowMicros());
      *events[i].mutable_denial() = ExplainReport(kept[i], known->evaluator);
    }
    TellAgent(known->policy, session, events);
    if (const Result<> added = feed_.Add(session, events); !added) {
      feed_.SetCaveat(Cat("some denials could not be stored: ", added.error().cause));
    }
  }
}

}  // namespace safehouse
