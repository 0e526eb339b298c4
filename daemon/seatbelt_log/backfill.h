#pragma once

#include <future>
#include <memory>
#include <string>
#include <vector>

#include "daemon/seatbelt_log/log_stream.h"
#include "daemon/seatbelt_log/recorder.h"

namespace safehouse {

// `log stream` attaches late, and drops reports when it falls behind. This reads the stored log
// with `log show`, each time from where the last reading stopped.
class Backfill {
 public:
  Backfill(std::string log_program, ReportRecorder& recorder);

  // Nothing of ours can have been logged for a long time, so that time need not be read.
  void SkipIdleTime();

  // Asks for a reading that starts no earlier than now. `done` is kept when that reading ends.
  void Request(std::promise<void> done = {});

  bool is_busy() const { return reading_ || !waiting_.empty(); }

  // Starts a reading if one is wanted and none is running.
  Result<> StartIfWanted();

  // -1 while no reading runs. Call TakeIn when it is readable.
  int descriptor() const { return reading_ ? reading_->descriptor() : -1; }
  Result<> TakeIn();

 private:
  void EndReading();

  std::string log_program_;
  ReportRecorder& recorder_;
  const int64_t started_;
  int64_t unread_since_ = started_;
  int64_t reading_began_ = 0;
  std::unique_ptr<LogStream> reading_;
  std::vector<std::promise<void>> served_;   // by the running reading
  std::vector<std::promise<void>> waiting_;  // for the next
};

}  // namespace safehouse
