#pragma once

#include <optional>

#include "sandbox/warden/linux/session_context.h"

namespace safehouse {

// True if `thread` has gone, or has a signal pending that means "stop that". Others, such as
// SIGCHLD, can wait: few programs expect EINTR from an open.
bool IsToldToStop(pid_t thread);

// One call of the session's, served on this thread. While it exists, a refusal that the person
// could be asked about is set aside here instead of being recorded.
class HeldCall {
 public:
  // The kernel locks a folder around some requests, and those must not wait.
  HeldCall(SessionContext& context, pid_t thread, bool may_wait);
  HeldCall(const HeldCall&) = delete;
  HeldCall& operator=(const HeldCall&) = delete;
  ~HeldCall();

  // False if `denial` is for the caller to record.
  static bool SetAside(const v1::Denial& denial);

  // Call it after an attempt has failed, with no lock held. If that set a refusal aside, it asks
  // the person. True means that the attempt should be made again.
  bool AwaitGrant();

  bool was_interrupted() const { return was_interrupted_; }

 private:
  SessionContext& context_;
  const pid_t thread_;
  const bool may_wait_;
  int questions_left_ = 3;  // a rename has two names
  bool was_interrupted_ = false;
  std::optional<std::pair<v1::Denial, v1::AccessRequest>> refusal_;
};

}  // namespace safehouse
