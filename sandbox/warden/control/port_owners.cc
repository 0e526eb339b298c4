#include "sandbox/warden/control/port_owners.h"

#include <mutex>

#include "lib/base/files.h"
#include "lib/base/unix_socket.h"
#include "sandbox/launch/inside_tools.h"
#include "sandbox/launch/secrets/trusted_tools.h"

namespace safehouse {

Result<std::string> ListPortOwners(const v1::InsideRequest::ListPorts& query,
                                   const Session& session, const Watchdog& watchdog) {
  constexpr int kPatienceSeconds = 20;
  if (!MayListPortOwners(session.policy()))
    return Fail("this session may not see other processes", "enable process-control");
  Strings command{"lsof", "-n"};
  command.insert(command.end(), query.lsof_arguments().begin(), query.lsof_arguments().end());
  ProcessSpec spec = session.WithEvaluator([&](const Evaluator& evaluator) {
    return DesktopToolSpec(std::move(command), evaluator, session.setup().state_directory());
  });
  const char* with_status = R"("$0" "$@"; case $? in 0) printf 0;; 126|127) ;; *) printf 1;; esac)";
  spec.arguments.insert(spec.arguments.begin(), {"/bin/sh", "-c", with_status});
  // One at a time, since the session's limits do not hold out there.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  auto [ours, theirs] = TRY(MakeSocketPair());
  const UniqueFd nothing = TRY(OpenFile("/dev/null", O_RDWR));
  SetSocketTimeout(ours.get(), kPatienceSeconds);
  TRY(watchdog.StartOutside(spec, {nothing.get(), theirs.get()}));
  theirs.Reset();
  return ReadAll(ours.get(), 4 * kMebibyte);
}

}  // namespace safehouse
