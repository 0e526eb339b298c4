#include "sandbox/warden/backend.h"

#include <sys/event.h>

#include <array>
#include <climits>
#include <thread>

#include "lib/base/strings.h"
#include "sandbox/warden/limits/limits.h"
#include "sandbox/warden/watcher/darwin/change_watcher.h"

namespace safehouse {
namespace {

// A build changes directories all the time; one look covers a burst.
constexpr std::chrono::milliseconds kPauseBetweenLooks(50);

// Seatbelt enforces and the daemon reads its log. What is left for the warden is to know the
// session's processes, and to report changes to watched files.
class DarwinBackend : public Backend {
 public:
  DarwinBackend(Session& session, UniqueFd queue) : session_(session), queue_(std::move(queue)) {}

  pid_t command() const { return session_.setup().session().pid(); }

  // Fails if the process has already gone.
  bool NotifyOfExit(pid_t pid) const {
    struct kevent change {};
    change.ident = static_cast<uintptr_t>(pid);
    change.filter = EVFILT_PROC;
    change.flags = EV_ADD | EV_ONESHOT;
    change.fflags = NOTE_EXIT | NOTE_EXITSTATUS;
    return kevent(queue_.get(), &change, 1, nullptr, 0, nullptr) == 0;
  }

  void Attach(Descriptors descriptors) override { held_ = std::move(descriptors); }

  void Serve() override {
    ChangeWatcher watcher(session_, queue_.get());
    wait_status_ = AwaitExit(watcher);
    NoteCommandExit(session_);
    // A process that forks and exits during a scan can be missed once.
    for (int empty_scans = 0; empty_scans < 2;) {
      const pid_t alive = session_.processes().Signal(0);
      empty_scans = alive == 0 ? empty_scans + 1 : 0;
      if (alive == 0) continue;
      if (NotifyOfExit(alive)) {
        AwaitExit(watcher);
      } else {
        std::this_thread::sleep_for(kPauseBetweenLooks);
      }
    }
    watcher.Finish();
  }

  std::optional<int> WaitStatus() const override { return wait_status_; }

  Result<> CheckGrant(const v1::FileRule& /*rule*/) const override {
    return Fail("on macOS, a running session cannot be given more files",
                "keep it for the next session with --save project or --save user");
  }

 private:
  // One process is watched at a time. Returns its wait status.
  std::optional<int> AwaitExit(ChangeWatcher& watcher) const {
    std::optional<int> status;
    std::array<struct kevent, 256> events{};
    for (bool exited = false; !exited;) {
      const int count = RetryOnInterrupt([&] {
        return kevent(queue_.get(), nullptr, 0, events.data(), static_cast<int>(events.size()),
                      nullptr);
      });
      exited = count < 0;
      for (int i = 0; i < count; ++i) {
        const struct kevent& event = events[static_cast<size_t>(i)];
        if (event.filter == EVFILT_PROC) status = static_cast<int>(event.data);
        exited |= status.has_value();
        if (event.filter == EVFILT_VNODE) watcher.Note(event);
      }
      watcher.CatchUp();
      if (!exited) std::this_thread::sleep_for(kPauseBetweenLooks);
    }
    return status;
  }

  Session& session_;
  std::optional<int> wait_status_;
  UniqueFd queue_;
  Descriptors held_;  // among them the lock that keeps a copy from being applied too early
};

}  // namespace

// Under a profile of its own, the warden could not ask Seatbelt about other processes.
Result<> Backend::DropPrivileges(const v1::Policy& /*policy*/) { return {}; }

void Backend::NameProcess(const char* /*name*/) {}

// NOLINTBEGIN(performance-unnecessary-value-param): the Linux half takes the descriptors
Result<std::unique_ptr<Backend>> Backend::Create(Session& session,
                                                 std::vector<UniqueFd> /*descriptors*/) {
  UniqueFd queue(kqueue());
  if (!queue) return FailWithErrno("cannot watch the session");
  auto backend = std::make_unique<DarwinBackend>(session, std::move(queue));
  // The client is still waiting for us, so its pid cannot have been reused.
  if (!backend->NotifyOfExit(backend->command())) return FailWithErrno("cannot watch the session");
  return backend;
}
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace safehouse
