#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "daemon/audit/session_feed.h"
#include "daemon/audit/spool_ingest.h"
#include "lib/base/unique_fd.h"
#include "safehouse/v1/compile.pb.h"

namespace safehouse {

// Keeps the audit log current and within its limits.
class AuditLog final : public SessionFeed {
 public:
  AuditLog(Store& store, const AuditLimits& limits, const std::string& state_directory);

  // Creates the doorbell, and the thread that answers it for the rest of the process's life.
  Result<> StartListening();

  // Takes in the spools. What cannot be stored now stays in them, and is told of in the result.
  std::vector<v1::Notice> CatchUp();

  // Waits for the feed's source, and returns what `denials` should say about it; empty for nothing.
  std::string CatchUpWithFeed();

  Result<std::vector<Session>> Running() override;
  Result<v1::Policy> PolicyOf(const std::string& session) override;
  Result<> Add(const std::string& session, const std::vector<v1::Event>& events) override;
  void OnSessionsChanged(std::function<void()> notify) override;
  void BeforeListing(std::function<bool()> catch_up) override;
  void SetCaveat(std::string caveat) override;

 private:
  [[noreturn]] void AnswerDoorbell();

  Store& store_;
  AuditLimits limits_;
  std::string state_directory_;
  UniqueFd doorbell_;
  SpoolIngest ingest_;
  mutable std::mutex mutex_;  // guards what follows
  std::vector<std::function<void()>> on_sessions_changed_;
  std::function<bool()> before_listing_;
  std::map<std::string, v1::Event> unstored_;  // by session, a DenialsDropped
  std::string caveat_;
};

}  // namespace safehouse
