#include "sandbox/warden/syscalls/syscall_handler.h"

#include <arpa/inet.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/utsname.h>

#include <array>
#include <cstring>

#include "lib/base/files.h"
#include "lib/base/proc_text.h"
#include "lib/policy/features.h"
#include "lib/policy/fixes.h"
#include "lib/policy/host_address.h"
#include "lib/policy/host_name.h"
#include "sandbox/linux/processes.h"
#include "sandbox/resolve/editors.h"
#include "sandbox/warden/linux/held_call.h"

namespace safehouse {
namespace {

// Since 6.6: wake the other side on this processor, which halves the cost of a round trip.
constexpr unsigned long kSetFlags = SECCOMP_IOW(4, __u64);
constexpr unsigned long kSyncWakeUp = 1;

// On older kernels only poll notices that no process is left, and that is one more call each time.
bool ReceivingEndsWithSession() {
  utsname system{};
  if (uname(&system) != 0) return false;
  const std::vector<std::string_view> numbers = Split(system.release, '.');
  const auto number = [&](size_t at) {
    return at < numbers.size() ? ParseInteger(numbers[at]).value_or(0) : 0;
  };
  return std::pair(number(0), number(1)) >= std::pair<int64_t, int64_t>(6, 12);
}

// A signal can fail a call with EINTR until it has been received. Since Linux 6.12, a thread with a
// short time slice gets a busy processor sooner.
void AskToRunPromptly() {
  struct {  // the kernel's sched_attr, whose header clashes with libc's
    uint32_t size, policy;
    uint64_t flags;
    uint32_t nice, priority;
    uint64_t slice_nanos, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  attributes.slice_nanos = 100'000;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

v1::Denial PlainDenial(v1::Operation operation, std::string target, std::string rule,
                       std::string fix = {}) {
  v1::Denial denial;
  denial.set_operation(operation);
  denial.set_target(std::move(target));
  denial.set_rule(std::move(rule));
  denial.set_fix(std::move(fix));
  return denial;
}

// The address and port in a sockaddr_in or sockaddr_in6.
std::pair<IpAddress, uint16_t> InternetAddress(std::string_view bytes) {
  sockaddr_in6 six{};
  sockaddr_in four{};
  std::memcpy(&six, bytes.data(), std::min(bytes.size(), sizeof six));
  std::memcpy(&four, bytes.data(), std::min(bytes.size(), sizeof four));
  IpAddress address = IpAddress::FromV4(ntohl(four.sin_addr.s_addr));
  if (four.sin_family != AF_INET) std::memcpy(address.bytes.data(), &six.sin6_addr, 16);
  return {address, ntohs(four.sin_port)};
}

pid_t ProcessBehind(pid_t thread, uint64_t pidfd) {
  const std::string info =
      ReadFile(Cat("/proc/", thread, "/fdinfo/", static_cast<int>(pidfd))).value_or("");
  return static_cast<pid_t>(ParseInteger(ProcField(info, "Pid")).value_or(0));
}

// Claude Code takes an editor for gone unless it can probe the process that its lock file names.
bool IsLiveEditor(const v1::Policy& policy, pid_t pid) {
  return HasFeature(policy, Feature::kIde) && pid > 0 && IsAlive(pid) &&
         Contains(Mapped(EditorLocks(policy), &EditorLock::pid), pid);
}

}  // namespace

void SyscallHandler::Start(int listener, const std::function<void()>& on_end) {
  ioctl(listener, kSetFlags, kSyncWakeUp);
  threads_.Start([=, this] { Serve(listener, on_end); });
}

void SyscallHandler::Serve(int listener, const std::function<void()>& on_end) {
  AskToRunPromptly();
  FileCallHandler files(context_, file_calls_, hidden_);
  const bool may_block = ReceivingEndsWithSession();
  for (bool received = false;;) {
    pollfd wait{listener, POLLIN, 0};
    if (!received || !may_block) {
      // The listener gives POLLERR when a wait for its lock is interrupted.
      if (poll(&wait, 1, -1) < 0 || wait.revents == POLLERR) continue;
      if ((wait.revents & POLLIN) == 0) {
        hidden_.SettleAll();
        return on_end();
      }
    }
    seccomp_notif call{};
    received = ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0;
    const auto answer_it = [&] {
      const Answer answer = JudgeAndAsk(files, call);
      seccomp_notif_resp response{call.id, 0, -answer.error,
                                  answer.proceed ? unsigned{SECCOMP_USER_NOTIF_FLAG_CONTINUE} : 0U};
      if (const UniqueFd file(answer.file); file) {
        seccomp_notif_addfd gift{call.id, 0, static_cast<__u32>(file.get()), 0,
                                 answer.close_on_exec ? unsigned{O_CLOEXEC} : 0U};
        response.val = ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift);
        if (response.val < 0) response.error = -errno;
      }
      ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
    };
    if (received && !threads_.Handle(answer_it)) return;
  }
}

Answer SyscallHandler::JudgeAndAsk(FileCallHandler& files, const seccomp_notif& call) {
  HeldCall held(context_, static_cast<pid_t>(call.pid), /*may_wait=*/true);
  Answer answer = kProceed;
  do {
    for (const ObservedCall& observed : ObservedCalls()) {
      if (observed.number == call.data.nr) answer = Judge(files, call, observed);
    }
  } while (!answer.proceed && held.AwaitGrant());
  return held.was_interrupted() ? Answer{false, EINTR} : answer;
}

Answer SyscallHandler::Judge(FileCallHandler& files, const seccomp_notif& call,
                             const ObservedCall& observed) {
  const auto thread = static_cast<pid_t>(call.pid);
  switch (observed.kind) {
    case CallKind::kBind:
    case CallKind::kConnect:
      return JudgeSocket(files, call, observed.kind == CallKind::kBind);
    case CallKind::kKill:
      if (static_cast<int>(call.data.args[1]) == 0 &&
          IsLiveEditor(context_.session.policy(), static_cast<pid_t>(call.data.args[0]))) {
        return {false, 0};
      }
      // In a PID namespace the number can name nothing outside.
      if (ReadLink(Cat("/proc/", thread, "/ns/pid")) != ReadLink("/proc/self/ns/pid"))
        return kProceed;
      return JudgeSignal(thread, static_cast<pid_t>(call.data.args[0]), call.data.args[1]);
    case CallKind::kKillByDescriptor:
      return JudgeSignal(thread, ProcessBehind(thread, call.data.args[0]), call.data.args[1]);
    default: {
      const Answer answer = files.Judge(thread, observed, call.data.args);
      if (answer.proceed && context_.session.trial() != nullptr) files.PutToTrial(observed);
      return answer;
    }
  }
}

Answer SyscallHandler::JudgeSocket(FileCallHandler& files, const seccomp_notif& call,
                                   bool binding) {
  const auto thread = static_cast<pid_t>(call.pid);
  const size_t size =
      std::min<size_t>(static_cast<uint32_t>(call.data.args[2]), sizeof(sockaddr_un));
  const std::optional<std::string> address = ReadBytes(thread, call.data.args[1], size);
  sa_family_t family = 0;
  if (!address || size <= sizeof family) return kProceed;
  std::memcpy(&family, address->data(), sizeof family);
  if (family == AF_INET || family == AF_INET6) {
    if (!binding) return JudgeInternet(thread, *address);
    own_ports_.Add(Cat(InternetAddress(*address).second));
    return kProceed;
  }
  if (family != AF_UNIX) return kProceed;
  const std::string name = address->substr(sizeof family);
  if (name[0] == '\0') return JudgeAbstract(thread, name.substr(1), binding);
  return files.JudgeSocket(thread, name.substr(0, name.find('\0')), binding);
}

Answer SyscallHandler::JudgeInternet(pid_t thread, std::string_view address) {
  const v1::Policy& policy = context_.session.policy();
  const v1::NetworkMode mode = policy.network().mode();
  const auto [host, port] = InternetAddress(address);
  if (mode == v1::NETWORK_MODE_ALLOWLIST) {
    const Actor actor = ActorOf(thread);
    v1::ObservedConnect attempt;
    attempt.set_pid(actor.pid);
    attempt.set_process(actor.name);
    attempt.set_address(host.ToString());
    attempt.set_port(port);
    Questions::IsInterrupted is_interrupted;
    if (context_.session.questions().MayHold())
      is_interrupted = [=] { return IsToldToStop(thread); };
    if (!network_.Observe(std::move(attempt), is_interrupted)) return {false, EINTR};
  } else if (mode == v1::NETWORK_MODE_OFF && !IsThisMachine(host)) {
    const std::string endpoint = Endpoint{host.ToString(), port}.ToString();
    const std::string origin = DescribeOrigin(policy.network().mode_origin(), policy.home());
    context_.Refuse(
        thread, "connect",
        PlainDenial(v1::OPERATION_CONNECT, endpoint, Cat("the network is off (", origin, ")"),
                    "run with --allow-host, or --net open"));
  } else if (mode != v1::NETWORK_MODE_OFF && port != 0) {
    // Each address once. With port 0 a resolver only asks which route it would take.
    const std::string endpoint = Endpoint{host.ToString(), port}.ToString();
    if (!addresses_.Add(endpoint)) return kProceed;
    v1::Event event;
    event.mutable_traffic()->set_host(endpoint);
    event.mutable_traffic()->set_connections(1);
    event.mutable_traffic()->set_is_direct(true);
    context_.session.recorder().RecordDetail(std::move(event));
    if (IsThisMachine(host)) PutLocalServerToTrial(thread, port);
  }
  return kProceed;
}

// Under an allowlist a session reaches its own servers, and not the machine's.
void SyscallHandler::PutLocalServerToTrial(pid_t thread, uint16_t port) {
  constexpr uint16_t kFirstEphemeralPort = 32768;
  Session& session = context_.session;
  if (session.trial() == nullptr || port == session.setup().proxy_port() ||
      own_ports_.Has(Cat(port)) || (port >= kFirstEphemeralPort && own_ports_.Has("0"))) {
    return;
  }
  if (auto denial = session.trial()->JudgeLocalServer(port))
    session.Record(ActorOf(thread), "connect", std::move(*denial));
}

Answer SyscallHandler::JudgeAbstract(pid_t thread, const std::string& name, bool binding) {
  if (binding) own_abstract_sockets_.Add(name);
  if (binding || own_abstract_sockets_.Has(name) ||
      !context_.session.Guarantees(Guarantee::kAbstractSockets) ||
      HasFeature(context_.session.policy(), Feature::kHostSockets)) {
    return kProceed;
  }
  std::string shown = "@" + name;
  std::replace(shown.begin(), shown.end(), '\0', '@');
  const std::string sockets = ReadFile("/proc/net/unix", 16 * kMebibyte).value_or("");
  if (sockets.find(Cat(" ", shown, "\n")) == std::string::npos) return kProceed;
  v1::Denial denial =
      PlainDenial(v1::OPERATION_CONNECT, shown, "the host's abstract sockets are closed");
  SuggestFeature(context_.session.policy(), NameOf(Feature::kHostSockets), context_.session.id(),
                 denial);
  // X clients try this first, and then the socket's file.
  denial.set_quiet(name.starts_with("/tmp/.X11-unix/"));
  context_.Refuse(thread, "connect", std::move(denial));
  // Landlock would say EPERM, on which X clients give up.
  return {false, ECONNREFUSED};
}

Answer SyscallHandler::JudgeSignal(pid_t thread, pid_t target, uint64_t signal_number) {
  if (target <= 0 || static_cast<int>(signal_number) == 0 ||
      !context_.session.Guarantees(Guarantee::kProcesses) ||
      HasFeature(context_.session.policy(), Feature::kProcessControl) ||
      context_.session.processes().Contains(target) || !IsAlive(target)) {
    return kProceed;
  }
  v1::Denial denial =
      PlainDenial(v1::OPERATION_SIGNAL, Cat("pid ", target, " (", ActorOf(target).name, ")"),
                  "processes outside the session cannot be signalled");
  SuggestFeature(context_.session.policy(), NameOf(Feature::kProcessControl), context_.session.id(),
                 denial);
  context_.Refuse(thread, Cat("signal ", static_cast<int>(signal_number)), std::move(denial));
  return kProceed;
}

}  // namespace safehouse
