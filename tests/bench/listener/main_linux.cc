// bare-listener COMMAND...: runs it under a session's seccomp filter, reads the path of each call,
// and lets the call pass. No sandbox that sees each write in this way can be quicker.
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include <future>
#include <iostream>

#include "lib/base/process.h"
#include "sandbox/linux/observed_calls.h"
#include "sandbox/linux/processes.h"
#include "sandbox/linux/seccomp_filter.h"
#include "sandbox/warden/syscalls/thread_directories.h"

namespace safehouse {
namespace {

void ReadPathOf(const seccomp_notif& call, ThreadDirectories& directories) {
  const auto thread = static_cast<pid_t>(call.pid);
  for (const ObservedCall& observed : ObservedCalls()) {
    const auto [directory, path] = observed.first;
    if (observed.number != call.data.nr || path < 0) continue;
    if (ReadPath(thread, call.data.args[path]).value_or("/").starts_with('/')) return;
    (void)directories.PathOf(
        thread, directory < 0 ? AT_FDCWD : static_cast<int>(call.data.args[directory]));
  }
}

[[noreturn]] void PassCalls(int listener) {
  ioctl(listener, SECCOMP_IOW(4, __u64), 1UL);  // wakes on the same processor, as the warden does
  for (ThreadDirectories directories;;) {
    seccomp_notif call{};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) continue;
    ReadPathOf(call, directories);
    seccomp_notif_resp response{call.id, 0, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
  }
}

Result<int> RunObserved(Strings command) {
  // The thread comes first, so that the filter does not apply to it.
  std::promise<int> listener;
  const SeccompProgram filter = TRY(BuildSessionFilter({.observation = Observation::kWrites}));
  std::thread([loaded = listener.get_future()]() mutable { PassCalls(loaded.get()); }).detach();
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  listener.set_value(TRY(LoadFilterWithListener(filter)).Release());
  return WaitForExit(
      TRY(StartProcess({.arguments = std::move(command), .descriptors = {0, 1, 2}})));
}

}  // namespace
}  // namespace safehouse

int main(int argc, char** argv) {
  const auto status = safehouse::RunObserved({argv + 1, argv + argc});
  if (!status) std::cerr << status.error().cause << '\n';
  return status.value_or(1);
}
