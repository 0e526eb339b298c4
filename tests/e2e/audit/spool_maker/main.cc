// make-spools STATE_DIRECTORY SESSIONS DENIALS: leaves the spools of that many finished sessions,
// each with that many distinct denials, for tests/bench/audit.
#include <cstdio>

#include "lib/base/clock.h"
#include "lib/base/random.h"
#include "lib/base/strings.h"
#include "lib/ipc/spool.h"

namespace safehouse {
namespace {

Result<> WriteSession(std::string_view state_directory, int64_t denials) {
  const std::string id = RandomHex(6);
  v1::Event start;
  start.set_time_micros(NowMicros());
  start.mutable_started()->set_id(id);
  start.mutable_started()->add_command("make-spools");
  SpoolWriter spool = TRY(SpoolWriter::Create(state_directory, start));
  std::vector<v1::Event> events(static_cast<size_t>(denials));
  for (v1::Event& event : events) {
    const std::string target = Cat("/home/someone/src/library/", RandomHex(8), ".h");
    event.set_time_micros(NowMicros());
    v1::Denial& denial = *event.mutable_denial();
    denial.set_pid(4242);
    denial.set_process("node");
    denial.set_operation(v1::OPERATION_READ);
    denial.set_target(target);
    denial.set_count(1);
    denial.set_rule("closed unless granted");
    denial.set_fix(Cat("safehouse allow read ", target, " --session ", id));
  }
  events.emplace_back().set_time_micros(NowMicros());
  events.back().mutable_ended();
  return spool.Append(events);
}

}  // namespace
}  // namespace safehouse

int main(int argc, char** argv) {
  using safehouse::ParseInteger;
  if (argc != 4) return 2;
  for (int64_t left = ParseInteger(argv[2]).value_or(0); left > 0; --left) {
    const auto written = safehouse::WriteSession(argv[1], ParseInteger(argv[3]).value_or(0));
    if (!written) {
      std::fprintf(stderr, "make-spools: %s\n", written.error().cause.c_str());
      return 1;
    }
  }
  return 0;
}
