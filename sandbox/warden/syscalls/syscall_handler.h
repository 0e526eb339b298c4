#pragma once

#include <linux/seccomp.h>

#include <functional>
#include <string>

#include "sandbox/warden/linux/request_threads.h"
#include "sandbox/warden/network_service.h"
#include "sandbox/warden/syscalls/file_call_handler.h"

namespace safehouse {

// Sees the session's system calls through seccomp notification, to complete the log. It refuses
// early what the kernel would refuse anyway, so that each denial is recorded once. A racing thread
// can get past it, so it enforces nothing.
class SyscallHandler {
 public:
  SyscallHandler(SessionContext& context, NetworkService& network, FileCallState& file_calls)
      : context_(context), network_(network), file_calls_(file_calls) {}

  // Serves on threads of its own, and calls `on_end` when no process is left under the filter.
  void Start(int listener, const std::function<void()>& on_end);

 private:
  void Serve(int listener, const std::function<void()>& on_end);
  Answer JudgeAndAsk(FileCallHandler& files, const seccomp_notif& call);
  Answer Judge(FileCallHandler& files, const seccomp_notif& call, const ObservedCall& observed);
  Answer JudgeSocket(FileCallHandler& files, const seccomp_notif& call, bool binding);
  Answer JudgeInternet(pid_t thread, std::string_view address);
  void PutLocalServerToTrial(pid_t thread, uint16_t port);
  Answer JudgeAbstract(pid_t thread, const std::string& name, bool binding);
  Answer JudgeSignal(pid_t thread, pid_t target, uint64_t signal_number);

  SessionContext& context_;
  NetworkService& network_;
  FileCallState& file_calls_;
  HiddenPaths hidden_{context_, file_calls_.private_trees};
  SeenNames addresses_;
  SeenNames own_abstract_sockets_;
  SeenNames own_ports_{};
  RequestThreads threads_;
};

}  // namespace safehouse
