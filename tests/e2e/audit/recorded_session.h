#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/base/clock.h"
#include "lib/ipc/spool.h"
#include "tests/support/expect.h"

namespace safehouse::test {

inline v1::Event DenialOf(const std::string& target, v1::Operation operation = v1::OPERATION_READ,
                          int64_t time = NowMicros()) {
  v1::Event event;
  event.set_time_micros(time);
  v1::Denial& denial = *event.mutable_denial();
  denial.set_pid(42);
  denial.set_process("cat");
  denial.set_operation(operation);
  denial.set_target(target);
  denial.set_count(1);
  denial.set_rule("closed unless granted");
  return event;
}

// Writes a spool as a warden would, for the events that no real session can be made to give on
// demand: old ones, floods and damage.
class RecordedSession {
 public:
  RecordedSession(const std::string& state, const std::string& id, uid_t owner = getuid(),
                  const std::string& workdir = "/work", int64_t time = NowMicros())
      : time_(time) {
    v1::Event event;
    event.set_time_micros(time);
    event.mutable_started()->set_id(id);
    event.mutable_started()->set_workdir(workdir);
    event.mutable_started()->add_command("agent");
    event.mutable_started()->add_command(workdir);
    event.mutable_started()->mutable_policy()->set_home("/home/someone");
    EXPECT_EQ(seteuid(owner), 0);
    Result<SpoolWriter> spool = SpoolWriter::Create(state, event);
    EXPECT_EQ(seteuid(getuid()), 0);
    spool_ = Must(std::move(spool));
  }

  RecordedSession& Add(const std::vector<v1::Event>& events) {
    Must(spool_->Append(events));
    spool_->RingDoorbell();
    return *this;
  }

  // Each of another path, and dated as the start is.
  RecordedSession& AddDenials(int count) {
    std::vector<v1::Event> events;
    events.reserve(count);
    for (int i = 0; i < count; ++i) {
      events.push_back(DenialOf("/data/" + std::to_string(next_++), v1::OPERATION_READ, time_));
    }
    return Add(events);
  }

  void End() {
    v1::Event event;
    event.set_time_micros(time_);
    event.mutable_ended();
    Add({event});
    Die();
  }

  void Die() { spool_.reset(); }
  bool is_running() const { return spool_.has_value(); }

 private:
  std::optional<SpoolWriter> spool_;
  int64_t time_;
  int next_ = 0;
};

}  // namespace safehouse::test
