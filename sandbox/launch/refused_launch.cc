#include "sandbox/launch/refused_launch.h"

#include <unistd.h>

#include <csignal>

#include "lib/base/clock.h"
#include "lib/base/paths.h"
#include "lib/base/random.h"
#include "lib/ipc/spool.h"
#include "lib/policy/secret_content.h"
#include "lib/policy/trial.h"

namespace safehouse {

Result<> RecordRefusedLaunch(const LaunchOptions& options, const Error& refusal) {
  v1::Event start;
  start.set_time_micros(NowMicros());
  std::vector<v1::Event> rest(2, start);
  v1::SessionStarted& session = *start.mutable_started();
  session.set_id(RandomHex(6));
  session.set_pid(getpid());
  session.set_workdir(options.request.workdir());
  for (std::string& word : RedactArguments(options.command)) session.add_command(std::move(word));
  v1::Policy policy;
  policy.set_platform(options.request.platform());
  policy.set_home(options.request.home());
  policy.set_workdir(options.request.workdir());
  policy.mutable_network()->set_mode(v1::NETWORK_MODE_OFF);

  v1::Denial& denial = *rest[0].mutable_denial() = LaunchDenial(refusal.cause);
  denial.set_pid(getpid());
  denial.set_process(std::string(BaseName(session.command(0))));
  denial.set_fix(refusal.fix);
  rest[1].mutable_ended()->set_launch_failure(refusal.cause);

  SpoolWriter spool = TRY(
      SpoolWriter::Create(options.locations.state_directory, start, policy.SerializeAsString()));
  TRY(spool.Append(rest));
  (void)std::signal(SIGPIPE, SIG_IGN);
  spool.RingDoorbell();
  return {};
}

}  // namespace safehouse
