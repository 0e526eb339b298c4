#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "daemon/audit/session_feed.h"
#include "daemon/seatbelt_log/report.h"
#include "lib/policy/evaluator.h"

namespace safehouse {

// Finds the session that each report belongs to, and records it there. The log holds the refusals
// of every sandbox on the machine; those of no session of ours are dropped.
class ReportRecorder {
 public:
  explicit ReportRecorder(SessionFeed& feed) : feed_(feed) {}

  void SetRunning(const std::vector<SessionFeed::Session>& sessions);

  // Equal reports among these become one record. One that was given before is left out.
  void Record(const std::vector<SeatbeltReport>& reports);

 private:
  struct KnownSession {
    explicit KnownSession(v1::Policy recorded) : policy(std::move(recorded)), evaluator(policy) {}
    v1::Policy policy;
    Evaluator evaluator;
  };

  std::string SessionOf(const SeatbeltReport& report);
  bool IsNew(const SeatbeltReport& report);
  const KnownSession* Find(const std::string& session);

  SessionFeed& feed_;
  std::map<int32_t, std::string> first_processes_;
  // Learnt from tagged reports. The name guards against a pid that has been reused.
  std::map<std::pair<int32_t, std::string>, std::string> by_process_;
  // For duplicates that carry no pid: by process name, operation and target.
  std::map<std::tuple<std::string, std::string, std::string>, std::string> by_content_;
  std::map<std::string, std::unique_ptr<KnownSession>> known_;
  std::set<std::pair<uint64_t, size_t>> recorded_;  // the identities of the latest reports
};

}  // namespace safehouse
