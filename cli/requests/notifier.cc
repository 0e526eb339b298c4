#include <csignal>
#include <map>
#include <mutex>
#include <thread>

#include "cli/common/following.h"
#include "cli/requests/answer.h"
#include "cli/requests/notification.h"
#include "lib/base/diagnostics.h"
#include "lib/base/platform.h"
#include "lib/base/process.h"
#include "lib/base/quoting.h"
#include "lib/base/unix_socket.h"
#include "lib/policy/requests.h"

namespace safehouse {
namespace {

constexpr auto kKind = kIsDarwin ? NotificationKind::kAppleScript : NotificationKind::kFreedesktop;

// A request that is brought up again has a new deadline, and is shown again.
std::string KeyOf(const v1::AccessRequest& request) {
  return Cat(request.id(), " ", request.expires_micros());
}

class Notifier {
 public:
  explicit Notifier(std::string home) : home_(std::move(home)) {}

  void Update(const v1::Overview& overview) {
    const std::lock_guard lock(mutex_);
    const Strings waiting = Mapped(overview.requests(), KeyOf);
    std::erase_if(shown_, [&](const auto& entry) {
      if (Contains(waiting, entry.first)) return false;
      if (entry.second > 0) kill(entry.second, SIGINT);
      return true;
    });
    for (const v1::AccessRequest& request : overview.requests()) {
      if (!shown_.emplace(KeyOf(request), 0).second) continue;
      std::thread([this, request] {
        if (const Result<> asked = Ask(request); !asked) GiveUp(asked.error());
      }).detach();
    }
  }

  // Calls must not go on waiting for a notification that cannot be shown.
  [[noreturn]] void GiveUp(const Error& error) {
    Update({});
    PrintError(error);
    _exit(kExitOwnFailure);
  }

 private:
  Result<> Ask(const v1::AccessRequest& request) {
    for (;;) {
      const auto shown_at = std::chrono::steady_clock::now();
      const std::optional<std::string> pressed = TRY(Show(request));
      if (!pressed) return {};
      const bool is_hasty = std::chrono::steady_clock::now() - shown_at < kGuardTime;
      const Result<v1::Choice> choice = ParseChoice(Trim(*pressed));
      if (!choice && is_hasty) {
        return Fail("this desktop shows no notifications with buttons",
                    "use `safehouse dashboard`");
      }
      if (!choice) return {};  // dismissed, which is no answer
      if (is_hasty) continue;
      if (const Result<Answered> answered = AnswerRequest(request.id(), *choice); !answered) {
        TRY(CaptureProcess({NoticeCommand(kKind, Printable(answered.error().cause))}));
      }
      return {};
    }
  }

  // Nothing if the request has gone meanwhile.
  Result<std::optional<std::string>> Show(const v1::AccessRequest& request) {
    auto [ours, theirs] = TRY(MakeSocketPair());
    std::unique_lock lock(mutex_);
    if (!shown_.contains(KeyOf(request))) return std::nullopt;
    const pid_t program = shown_[KeyOf(request)] =
        TRY(StartProcess({.arguments = NotificationCommand(kKind, request, home_),
                          .descriptors = {-1, theirs.get()}}));
    lock.unlock();
    theirs.Reset();
    std::optional<std::string> pressed = ReadAll(ours.get(), kMebibyte).value_or("");
    lock.lock();
    // Before it is reaped, so that its number is never signalled once it could be another's.
    if (shown_.contains(KeyOf(request))) {
      shown_[KeyOf(request)] = 0;
    } else {
      pressed.reset();
    }
    lock.unlock();
    if (WaitForExit(program) != 0 && pressed)
      return Fail("a notification could not be shown", "use `safehouse dashboard`");
    return pressed;
  }

  const std::string home_;
  std::mutex mutex_;
  std::map<std::string, pid_t> shown_;  // by KeyOf
};

}  // namespace

Result<> FollowWithNotifications() {
  // It outlives sessions, any of which may be granted a folder on the user's own PATH.
  setenv("PATH", "/usr/bin:/bin:/run/current-system/sw/bin", 1);
  // A bus that notify-send starts would look there for programs to run.
  for (const char* name : {"XDG_DATA_DIRS", "XDG_DATA_HOME"}) unsetenv(name);
  if (!kIsDarwin && !FindProgram("notify-send", GetVariable("PATH"))) {
    return Fail("notify-send is not installed", "install it; on Debian it is in libnotify-bin");
  }
  Notifier notifier(TRY(FindLocations()).home);
  v1::WatchRequest watch;
  watch.set_follow(true);
  watch.set_only_notify(true);
  const Result<> outcome = WatchRequests(watch, [&](const v1::Overview& overview) -> Result<> {
    notifier.Update(overview);
    return {};
  });
  notifier.GiveUp(outcome ? Error{"the daemon has ended the stream"} : outcome.error());
}

}  // namespace safehouse
