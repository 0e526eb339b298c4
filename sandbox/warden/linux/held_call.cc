#include "sandbox/warden/linux/held_call.h"

#include <csignal>

#include "lib/base/proc_text.h"
#include "sandbox/linux/processes.h"
#include "sandbox/warden/asking/proposals.h"

namespace safehouse {
namespace {

thread_local HeldCall* current_call = nullptr;

}  // namespace

bool IsToldToStop(pid_t thread) {
  const std::string status = ReadProcFile(thread, "status");
  const auto mask = [&](std::string_view field) {
    return std::strtoull(std::string(ProcField(status, field)).c_str(), nullptr, 16);
  };
  const auto pending = (mask("SigPnd") | mask("ShdPnd")) & ~mask("SigBlk");
  return status.empty() ||
         std::ranges::any_of(std::array{SIGHUP, SIGINT, SIGQUIT, SIGKILL, SIGALRM, SIGTERM},
                             [&](int number) { return (pending >> (number - 1) & 1) != 0; });
}

HeldCall::HeldCall(SessionContext& context, pid_t thread, bool may_wait)
    : context_(context), thread_(thread), may_wait_(may_wait) {
  current_call = this;
  if (Questions& questions = context.session.questions(); questions.has_passes()) {
    questions.EndSpentPasses();
  }
}

HeldCall::~HeldCall() {
  current_call = nullptr;
  if (refusal_) context_.session.recorder().RecordDenial(std::move(refusal_->first));
}

bool HeldCall::SetAside(const v1::Denial& denial) {
  HeldCall* call = current_call;
  if (call == nullptr || call->refusal_ || call->questions_left_ == 0 || denial.quiet() ||
      !call->context_.session.questions().MayHold()) {
    return false;
  }
  auto request = ProposeForFile(call->context_.backend, call->context_.session, denial);
  if (request) call->refusal_.emplace(denial, std::move(*request));
  return request.has_value();
}

bool HeldCall::AwaitGrant() {
  if (!refusal_) return false;
  --questions_left_;
  Questions::IsInterrupted is_interrupted;
  if (may_wait_) is_interrupted = [this] { return IsToldToStop(thread_); };
  const Result<> granted = context_.session.questions().Hold(refusal_->second, is_interrupted);
  if (granted) refusal_.reset();
  was_interrupted_ = !granted && granted.error().system_code == EINTR;
  // Before the caller hears of it, so that its next look at the log finds it.
  if (refusal_) context_.session.recorder().RecordDenial(std::exchange(refusal_, {})->first);
  return granted.has_value();
}

}  // namespace safehouse
