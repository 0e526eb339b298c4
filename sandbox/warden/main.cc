// One warden stands outside each session. The client starts it and talks to it on descriptor 3.
#include <sys/wait.h>

#include <csignal>
#include <future>

#include "lib/base/files.h"
#include "lib/base/heap.h"
#include "lib/base/process.h"
#include "lib/base/unix_socket.h"
#include "lib/ipc/handover.h"
#include "lib/ipc/on_arena.h"
#include "sandbox/resolve/launch_history.h"
#include "sandbox/warden/backend.h"
#include "sandbox/warden/control/control.h"
#include "sandbox/warden/history/snapshots.h"
#include "sandbox/warden/limits/limits.h"
#include "sandbox/warden/recorder/repository.h"
#include "sandbox/warden/watchdog.h"

namespace safehouse {
namespace {

void PrepareProcess() {
  // The session cannot work without its warden, so a logout must end the session first.
  for (const int ignored : {SIGPIPE, SIGHUP, SIGINT, SIGTERM, SIGXFSZ}) signal(ignored, SIG_IGN);
  signal(SIGCHLD, SIG_DFL);
  umask(0);  // the kernel has applied the session's own
  fcntl(handover::kClientSocket, F_SETFD, FD_CLOEXEC);
  RaiseDescriptorLimit(65536);
  UseOneHeap();
}

struct Duties {
  Watchdog watchdog;
  std::string encoded_policy;  // for the record
  std::unique_ptr<Backend> backend;
  WritePeriods periods;
  UniqueFd control;
  std::function<void()> give_up_snapshot = [] {};
  std::promise<UniqueFd> attached;  // brings the listener for the session's own programs
};

Result<> TakeUpDuties(Session& session, std::vector<UniqueFd> descriptors, Duties& duties) {
  const std::string& state = session.setup().state_directory();
  duties.backend = TRY(Backend::Create(session, std::move(descriptors)));
  v1::Event started;
  started.set_time_micros(session.started_micros());
  *started.mutable_started() = session.setup().session();
  if (const v1::Policy& policy = session.policy(); started.started().has_repository()) {
    DescribeCheckout(policy.workdir(), policy.git_directories(0),
                     *started.mutable_started()->mutable_repository());
  }
  TRY(session.recorder().Open(state, started, std::move(duties.encoded_policy)));
  TRY(duties.watchdog.Entrust(session.setup(), session.recorder().spool_descriptor(),
                              session.processes().mark()));
  duties.periods = TRY(WritePeriods::Begin(state, session.policy()));
  duties.control = TRY(ListenUnix(ControlSocketPath(state, session.id())));
  if (session.history().is_on() && !session.setup().sees_writes()) {
    duties.give_up_snapshot = StartSnapshots(session);
  }
  return {};
}

Result<Descriptors> AwaitHandover() {
  Result<Frame> frame = ReceiveFrame(handover::kClientSocket);
  v1::WardenHandover message;
  if (!frame || !message.ParseFromString(frame->bytes) ||
      frame->descriptors.size() != static_cast<size_t>(message.descriptors_size())) {
    return Fail("the client went away");
  }
  if (!message.failure().empty()) return Fail(message.failure());
  Descriptors named;
  for (UniqueFd& fd : frame->descriptors) {
    named[message.descriptors(static_cast<int>(named.size()))] = std::move(fd);
  }
  return named;
}

Result<> Guard(Session& session, std::vector<UniqueFd> descriptors, Duties& duties) {
  v1::ControlResponse answer;
  const Result<> ready = TakeUpDuties(session, std::move(descriptors), duties);
  if (!ready) {
    answer.set_error(ready.error().cause);
    answer.set_fix(ready.error().fix);
  }
  TRY(SendFrame(handover::kClientSocket, answer.SerializeAsString()));
  // Started now, while there is nothing else to do, and let go once the session exists.
  std::thread([&, attached = duties.attached.get_future()]() mutable {
    UniqueFd inside = attached.get();
    const Controlled controlled{session, *duties.backend, duties.periods, duties.watchdog};
    std::thread(ServeControl, std::move(duties.control), std::move(inside), controlled).detach();
    duties.watchdog.AwaitLoss();
    session.End({"the watchdog of its warden was killed", "start the session again"});
  }).detach();
  // Even after a failure: the client may still be using the FUSE tree, and has yet to read why.
  Descriptors handed = TRY(AwaitHandover());
  close(handover::kClientSocket);
  session.recorder().MirrorTo(UniqueFd(openat(handed[std::string(handover::kInfoDirectory)].get(),
                                              std::string(handover::kDenialsFile).c_str(),
                                              O_WRONLY | O_APPEND | O_CLOEXEC)));
  if (auto network = handed.extract(std::string(handover::kNetwork))) {
    duties.backend->network().Start(std::move(network.mapped()), session);
  }
  if (const auto listener = handed.find(handover::kListener); listener != handed.end()) {
    duties.watchdog.Hold(listener->second.get());
  }
  UniqueFd inside = std::move(handed[std::string(handover::kInsideListener)]);
  duties.backend->Attach(std::move(handed));
  duties.attached.set_value(std::move(inside));
  const std::function<void()> finish_limits = StartEnforcingLimits(session);
  duties.backend->Serve();
  AwaitControlReplies();
  finish_limits();
  session.history().CatchUp(/*is_last=*/true);
  duties.backend->network().Stop();
  return {};
}

[[noreturn]] void Run(char* program_name) {
  PrepareProcess();
  Duties duties{Watchdog::Start(program_name)};
  Result<Frame> frame = ReceiveFrame(handover::kClientSocket);
  if (!frame) _exit(1);
  duties.encoded_policy = std::move(frame->bytes);
  const OnArena<v1::Policy> policy;
  if (!policy->ParseFromString(duties.encoded_policy)) _exit(1);
  if (!Backend::DropPrivileges(*policy)) _exit(1);
  v1::WardenSetup setup;
  frame = ReceiveFrame(handover::kClientSocket);
  if (!frame || !setup.ParseFromString(frame->bytes)) _exit(1);
  Result<UniqueFd> mark = SessionProcesses::OpenMark(setup);
  if (!mark) _exit(1);
  Session session(std::move(setup), *policy, std::move(*mark));
  const Result<> guarded = Guard(session, std::move(frame->descriptors), duties);

  duties.periods.End();
  unlink(ControlSocketPath(session.setup().state_directory(), session.id()).c_str());
  v1::SessionEnded ended;
  if (!guarded) {
    ended.set_launch_failure(guarded.error().cause);
  } else if (const std::optional<int> status = duties.backend->WaitStatus()) {
    ended.set_exit_status(WIFEXITED(*status) ? WEXITSTATUS(*status) : 128 + WTERMSIG(*status));
  }
  // Whoever sees that the session has ended must find its part of the undo store free.
  duties.give_up_snapshot();
  session.history().Close();
  session.recorder().Close(std::move(ended));
  if (const std::string& temporary = session.setup().temporary_directory(); !temporary.empty()) {
    (void)RemoveTree(temporary);
  }
  // The other threads are blocked in the kernel, and end with the process.
  _exit(0);
}

}  // namespace
}  // namespace safehouse

int main(int /*argc*/, char** argv) { safehouse::Run(argv[0]); }
