#include "sandbox/warden/backend.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <mutex>
#include <set>
#include <thread>

#include "lib/base/files.h"
#include "lib/ipc/handover.h"
#include "lib/policy/rules.h"
#include "lib/policy/trial.h"
#include "sandbox/linux/capabilities.h"
#include "sandbox/linux/processes.h"
#include "sandbox/linux/seccomp_filter.h"
#include "sandbox/warden/fuse/fuse_server.h"
#include "sandbox/warden/limits/limits.h"
#include "sandbox/warden/syscalls/syscall_handler.h"
#include "sandbox/warden/watchdog.h"
#include "sandbox/warden/watcher/linux/file_watcher.h"

namespace safehouse {
namespace {

UniqueFd OpenProcess(pid_t pid) {
  return UniqueFd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

void AwaitExit(const UniqueFd& process) {
  pollfd wait{process.get(), POLLIN, 0};
  RetryOnInterrupt([&] { return poll(&wait, 1, process ? -1 : 100); });
}

class LinuxBackend : public Backend {
 public:
  explicit LinuxBackend(Session& session) : session_(session), context_(session, *this) {}

  SessionContext& context() { return context_; }

  void Attach(Descriptors descriptors) override {
    context_.mounts.Attach(descriptors);
    listener_ = std::move(descriptors[std::string(handover::kListener)]);
    if (auto relay = descriptors.extract(std::string(handover::kMemoryRelay))) {
      ReadMemoryThrough(std::move(relay.mapped()));
    }
    context_.secrets.ExcludeThrough(UniqueFd(
        openat(descriptors[std::string(handover::kInfoDirectory)].get(),
               std::string(handover::kGitExcludesFile).c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)));
    calls_.private_trees = std::move(descriptors);
  }

  void Serve() override {
    if (listener_) {
      handler_.Start(listener_.get(), [this] { watcher_.Stop(); });
    } else {
      std::thread([this] { AwaitProcesses(); }).detach();
    }
    if (session_.policy().limits().kill_on_exit()) {
      std::thread([this] {
        AwaitExit(command_);
        NoteCommandExit(session_);
      }).detach();
    }
    watcher_.Run();
    watcher_.Finish(!session_.Guarantees(Guarantee::kDenialLog) || calls_.saw_writes);
  }

  std::optional<int> WaitStatus() const override {
    // The listener hangs up a moment before the last process has finished exiting.
    pollfd wait{command_.get(), POLLIN, 0};
    poll(&wait, 1, 1000);
    return WaitStatusOf(session_.setup().session().pid(), command_.get());
  }

  Result<> CheckGrant(const v1::FileRule& rule) const override {
    const std::string save = "keep it for the next session with --save project or --save user";
    if (session_.tier() != v1::TIER_FULL) {
      return Fail("without FUSE, a running session cannot be given more files", save);
    }
    const std::string& path = rule.path();
    const v1::Mount holder = context_.mounts.Holding(path);
    if (holder.kind() == v1::Mount::SYSTEM)
      return Fail(Cat(holder.path(), " is set up at launch"), save);
    if (Allows(rule, v1::ACCESS_CONNECT)) {
      if (FileType(session_.HostPathOf(path)) == S_IFSOCK) return {};
      return Fail("a running session can only be given a socket that exists", save);
    }
    if (holder.kind() == v1::Mount::PRIVATE ||
        (NeedsMask(rule) && context_.mounts.HasMountBelow(NearestExisting(path)))) {
      return Fail(Cat(path, " lies where the session has a mount that cannot be changed"), save);
    }
    return {};
  }

  Result<> PrepareGrant(const v1::FileRule& rule) override {
    if (Allows(rule, v1::ACCESS_CONNECT)) return context_.mounts.ExposeSocket(rule.path());
    if (NeedsMask(rule)) {
      const std::string masked = NearestExisting(rule.path());
      TRY(context_.mounts.Mask(masked, FileType(session_.HostPathOf(masked))));
    }
    if (context_.mounts.KindAt(rule.path()) == v1::Mount::ROOT) GuardSecretsIn(rule.path());
    return {};
  }

  void EndGrant(const v1::FileRule& rule) override {
    if (Allows(rule, v1::ACCESS_CONNECT) &&
        !session_.Decide(v1::ACCESS_CONNECT, rule.path()).allowed) {
      context_.mounts.WithdrawSocket(rule.path());
    }
  }

 private:
  bool NeedsMask(const v1::FileRule& rule) const {
    return context_.mounts.KindAt(rule.path()) == v1::Mount::READ_ONLY &&
           Allows(rule, v1::ACCESS_WRITE);
  }

  // Only what exists can be mounted on, so a new file's folder goes through the policy file system.
  std::string NearestExisting(std::string path) const {
    while (FileType(session_.HostPathOf(path)) == 0) path = std::string(ParentOf(path));
    return path;
  }

  // As a launch does for the folders that it grants. This one is served by name, so the rules are
  // enough.
  void GuardSecretsIn(const std::string& folder) {
    const v1::Policy& policy = session_.policy();
    if (!MayHoldProject(policy, ResolvePath(folder))) return;
    const std::lock_guard lock(guarding_);
    if (!guarded_folders_.insert(folder).second) return;
    for (const v1::FileRule& rule : policy.files()) {
      if (!IsSecretPattern(rule) || rule.path() != policy.workdir()) continue;
      v1::FileRule copy = rule;
      copy.set_path(folder);
      session_.AddRule(copy, /*granted_by_user=*/false);
    }
  }

  // Without a listener to hang up, wait for one process after another.
  void AwaitProcesses() {
    // A process that forks and exits during a scan can be missed once.
    for (int empty_scans = 0; empty_scans < 2;) {
      const pid_t alive = session_.processes().Signal(0);
      empty_scans = alive == 0 ? empty_scans + 1 : 0;
      ExitIfShortOfDescriptors();
      if (alive != 0) AwaitExit(OpenProcess(alive));
    }
    watcher_.Stop();
  }

  Session& session_;
  SessionContext context_;
  // The client is still waiting for us, so its pid cannot have been reused.
  const UniqueFd command_ = OpenProcess(session_.setup().session().pid());
  UniqueFd listener_;
  std::mutex guarding_;
  std::set<std::string> guarded_folders_;
  FileCallState calls_;
  SyscallHandler handler_{context_, network(), calls_};
  FileWatcher watcher_{context_};
};

}  // namespace

// The warden acts for the session, so it must have no more power over files than the session.
Result<> Backend::DropPrivileges(const v1::Policy& policy) {
  const SeccompProgram filter = TRY(BuildWardenFilter(NeedsGateway(policy)));
  if (!DropCapabilities() || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      LoadFilter(filter, 0) != 0) {
    return FailWithErrno("cannot give up privileges");
  }
  return {};
}

void Backend::NameProcess(const char* name) { prctl(PR_SET_NAME, name); }

Result<std::unique_ptr<Backend>> Backend::Create(Session& session,
                                                 std::vector<UniqueFd> descriptors) {
  auto backend = std::make_unique<LinuxBackend>(session);
  if (!descriptors.empty()) TRY(StartFuseServer(backend->context(), std::move(descriptors[0])));
  return backend;
}

}  // namespace safehouse
