#include "sandbox/warden/backend.h"

#include <poll.h>
#include <sys/syscall.h>

#include "lib/base/files.h"
#include "lib/ipc/handover.h"
#include "lib/policy/rules.h"
#include "sandbox/linux/capabilities.h"
#include "sandbox/warden/fuse/fuse_server.h"
#include "sandbox/warden/linux/processes.h"
#include "sandbox/warden/syscalls/syscall_handler.h"
#include "sandbox/warden/watcher/linux/file_watcher.h"

namespace safehouse {
namespace {

class LinuxBackend : public Backend {
 public:
  LinuxBackend(Session& session, bool has_fuse) : session_(session), context_(session, has_fuse) {}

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
    private_trees_ = std::move(descriptors);
  }

  void Serve() override {
    FileWatcher watcher(context_);
    SyscallHandler handler(context_, network(), std::move(private_trees_),
                           [this](pid_t pid) { return IsMember(pid); });
    if (listener_) {
      handler.Serve(listener_.get(), [&] { watcher.Start(); });
    } else {
      watcher.Start();
      AwaitProcesses();
    }
    watcher.Finish(!session_.Guarantees(Guarantee::kDenialLog) || handler.saw_writes());
  }

  Result<> Grant(const v1::FileRule& rule) override {
    const std::string save = "keep it for the next session with --save project or --save user";
    if (!context_.mounts.has_fuse()) {
      return Fail("without FUSE, a running session cannot be given more files", save);
    }
    if (Allows(rule, v1::ACCESS_CONNECT)) return Fail("sockets are bound at launch", save);
    const std::string& path = rule.path();
    const v1::Mount holder = context_.mounts.Holding(path);
    const bool decided_by_name = holder.kind() == v1::Mount::ROOT;
    const bool has_it = holder.kind() == v1::Mount::WRITABLE ||
                        (holder.kind() == v1::Mount::READ_ONLY && !Allows(rule, v1::ACCESS_WRITE));
    if (holder.kind() == v1::Mount::SYSTEM)
      return Fail(Cat(holder.path(), " is set up at launch"), save);
    if (!decided_by_name && !has_it) {
      // Only what exists can be mounted on, so a new file's folder goes through the policy file
      // system instead.
      std::string masked = path;
      while (FileType(session_.HostPathOf(masked)) == 0) masked = std::string(ParentOf(masked));
      if (holder.kind() == v1::Mount::PRIVATE || context_.mounts.HasMountBelow(masked)) {
        return Fail(Cat(path, " lies where the session has a mount that cannot be changed"), save);
      }
      TRY(context_.mounts.Mask(masked, FileType(session_.HostPathOf(masked))));
    }
    session_.AddRule(rule, /*granted_by_user=*/true);
    return {};
  }

  std::vector<pid_t> Processes() override {
    return FindProcesses([this](pid_t pid) { return IsMember(pid); });
  }

 private:
  bool IsMember(pid_t pid) const {
    if (context_.mounts.exist()) return IsInUserNamespace(pid, context_.mounts.user_namespace());
    // Without a namespace nothing marks a process for good: take the command's descendants, and
    // orphans that still carry the session's variable.
    for (pid_t ancestor = pid; ancestor > 1; ancestor = StatusNumber(ancestor, "PPid")) {
      if (ancestor == session_.setup().session().pid()) return true;
    }
    const std::string environment = ReadFile(Cat("/proc/", pid, "/environ")).value_or("");
    return Contains(Split(environment, '\0'), Cat("SAFEHOUSE_SESSION=", session_.id()));
  }

  // Without a listener to hang up, wait for one process after another.
  void AwaitProcesses() {
    // A process that forks and exits during a scan can be missed once.
    for (int empty_scans = 0; empty_scans < 2;) {
      const std::vector<pid_t> alive = Processes();
      empty_scans = alive.empty() ? empty_scans + 1 : 0;
      if (alive.empty()) continue;
      const UniqueFd process(static_cast<int>(syscall(SYS_pidfd_open, alive.front(), 0)));
      pollfd wait{process.get(), POLLIN, 0};
      poll(&wait, 1, process ? -1 : 100);
    }
  }

  Session& session_;
  SessionContext context_;
  UniqueFd listener_;
  Descriptors private_trees_;
};

}  // namespace

Result<std::unique_ptr<Backend>> Backend::Create(Session& session,
                                                 std::vector<UniqueFd> descriptors) {
  // The warden acts for the session, so it must have no more power over files than the session.
  if (!DropCapabilities()) return FailWithErrno("cannot give up privileges");
  auto backend = std::make_unique<LinuxBackend>(session, !descriptors.empty());
  if (!descriptors.empty()) TRY(StartFuseServer(backend->context(), std::move(descriptors[0])));
  return backend;
}

}  // namespace safehouse
