#pragma once

#include <linux/seccomp.h>

#include <functional>
#include <set>
#include <string>

#include "sandbox/warden/network_service.h"
#include "sandbox/warden/syscalls/file_call_handler.h"

namespace safehouse {

// Sees the session's system calls through seccomp notification, to complete the log. It refuses
// early what the kernel would refuse anyway, so that each denial is recorded once. A racing thread
// can get past it, so it enforces nothing.
class SyscallHandler {
 public:
  SyscallHandler(SessionContext& context, NetworkService& network, Descriptors private_trees,
                 std::function<bool(pid_t)> is_member);

  // Returns when no process is left under the filter. `after_answer` is for work that a call
  // should not have to wait for.
  void Serve(int listener, const std::function<void()>& after_answer);

  bool saw_writes() const { return files_.saw_writes(); }

 private:
  Answer Judge(const seccomp_notif& call, const ObservedCall& observed);
  Answer JudgeSocket(const seccomp_notif& call, bool binding);
  Answer JudgeInternet(pid_t thread, std::string_view address);
  Answer JudgeAbstract(pid_t thread, const std::string& name, bool binding);
  Answer JudgeSignal(pid_t thread, pid_t target, uint64_t signal_number);

  SessionContext& context_;
  NetworkService& network_;
  FileCallHandler files_;
  std::function<bool(pid_t)> is_member_;
  std::set<std::string> own_abstract_sockets_;
};

}  // namespace safehouse
