#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <thread>

#include "daemon/audit/session_feed.h"

namespace safehouse {

struct SeatbeltLogOptions {
  std::string log_program = "/usr/bin/log";
  // The kernel reports repeats up to 25 seconds late, so following goes on after the last session.
  std::chrono::milliseconds linger = std::chrono::seconds(30);
  std::chrono::milliseconds first_retry = std::chrono::seconds(1);  // doubles each time
  // How long a listing of denials waits for the stored log.
  std::chrono::milliseconds patience = std::chrono::seconds(8);
};

// On macOS only the system log knows what Seatbelt refused. While sessions run, a thread follows it
// and records their denials, and the feed's caveat says how far that record can be trusted.
class SeatbeltLogFollower {
 public:
  struct Inbox;

  static Result<std::unique_ptr<SeatbeltLogFollower>> Start(SessionFeed& feed,
                                                            SeatbeltLogOptions options = {});
  ~SeatbeltLogFollower();

 private:
  SeatbeltLogFollower() = default;

  std::shared_ptr<Inbox> inbox_;  // the feed keeps it too, and may outlive us
  std::thread thread_;
};

}  // namespace safehouse
