#pragma once

#include <chrono>
#include <string>

#include "lib/base/strings.h"
#include "safehouse/v1/requests.pb.h"

namespace safehouse::dashboard {

// The keys that answer, in the order of v1::Choice.
inline constexpr std::string_view kAnswerKeys = " ospan";

// What the dashboard shows, and what its keys do. It knows nothing of the terminal.
class Board {
 public:
  using Clock = std::chrono::steady_clock;

  void Update(v1::Overview latest, Clock::time_point now);

  // Moves the selection round its list.
  void StepSession(int steps);
  void StepRequest(Clock::time_point now);

  // The arguments of the `safehouse` command that `key` stands for, or none.
  Strings Press(int key, Clock::time_point now);

  const v1::Overview& overview() const { return overview_; }
  // Null if there is none.
  const v1::RunningSession* session() const;
  const v1::AccessRequest* request() const;
  // False in the first moment after the request has appeared.
  bool TakesAnswers(Clock::time_point now) const;
  // The `allow` for the selected session's latest refusal that needs no warning, or nothing.
  Strings LatestFix() const;

  std::string message;       // the outcome of the latest key
  bool request_fits = true;  // nobody answers what the screen cannot show

 private:
  void Show(const v1::AccessRequest& request, Clock::time_point now);

  v1::Overview overview_;
  std::string session_id_;
  std::string request_id_;
  Clock::time_point shown_at_;
  // What a second press of `key` will run.
  struct Unconfirmed {
    int key = 0;
    Clock::time_point time;
    Strings command;
  } unconfirmed_;
};

}  // namespace safehouse::dashboard
