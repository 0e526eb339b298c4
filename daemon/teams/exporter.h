#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "daemon/audit/audit_log.h"
#include "daemon/teams/alarm.h"
#include "daemon/teams/export_targets.h"
#include "daemon/teams/teams.h"

namespace safehouse {

// Sends the audit log on as OTLP logs. A receiver's cursor moves only after it has answered for a
// batch, so each record arrives at least once.
class Exporter {
 public:
  Exporter(Store& store, Teams& teams, AuditLog& log, std::string state_directory)
      : store_(store), teams_(teams), log_(log), state_directory_(std::move(state_directory)) {}

  // Starts the thread that sends, for the rest of the process's life.
  void Start();

  // Sends all that has happened so far, without waiting for a retry to be due. It gives up after
  // `seconds`, and returns how each receiver stands. With `only`, the others are left alone.
  Result<v1::FlushResponse> Flush(int64_t seconds, const std::optional<std::string>& only = {});

  // The same, with nobody to report to.
  void Drain(int64_t seconds) { std::ignore = Deliver(seconds, std::nullopt); }

 private:
  struct Retry {
    int64_t failures = 0;
    int64_t next_micros = 0;
    int64_t asked_micros = 0;  // the receiver's Retry-After, which binds a flush too
  };

  Result<std::vector<Receiver>> Receivers(const std::optional<std::string>& only = {});
  Retry& RetryOf(const Receiver& receiver);
  Result<> SendBatch(const Receiver& receiver, int64_t seconds);
  // Returns whether the receiver's cursor has moved.
  Result<bool> Attempt(const Receiver& receiver, int64_t seconds);
  Result<std::optional<int64_t>> SendWhatIsDue();
  void AwaitEndingSessions(int64_t deadline);
  // Returns the last record that it meant to send.
  Result<int64_t> Deliver(int64_t seconds, const std::optional<std::string>& only);
  Result<> SendUpTo(int64_t head, int64_t deadline, const std::optional<std::string>& only);

  Store& store_;
  Teams& teams_;
  AuditLog& log_;
  const std::string state_directory_;
  Alarm alarm_;
  std::timed_mutex sending_;  // guards what follows, too
  std::map<std::string, Retry> retries_;
};

}  // namespace safehouse
