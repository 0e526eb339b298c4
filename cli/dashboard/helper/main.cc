// `safehouse dashboard`. It is a program apart, since ncurses cannot be linked statically.
#include <poll.h>

#include <csignal>
#include <mutex>
#include <thread>

#include "cli/common/following.h"
#include "cli/dashboard/helper/screen.h"
#include "lib/base/clock.h"
#include "lib/base/process.h"
#include "lib/base/unix_socket.h"
#include "lib/term/command.h"

namespace safehouse::dashboard {
namespace {

// What other threads hand to the one that draws. It is never destroyed, since they outlive it.
class Inbox {
 public:
  explicit Inbox(std::pair<UniqueFd, UniqueFd> bell) : bell_(std::move(bell)) {}

  using Change = std::function<Result<>(Board&)>;

  void Post(Change change) {
    const std::lock_guard lock(mutex_);
    if (changes_.empty()) (void)WriteAll(bell_.second.get(), "!");
    changes_.push_back(std::move(change));
  }

  Result<> Deliver(Board& board) {
    const std::lock_guard lock(mutex_);
    if (char ring = 0; changes_.empty() || read(bell(), &ring, 1) != 1) return {};
    for (const Change& change : std::exchange(changes_, {})) TRY(change(board));
    return {};
  }

  int bell() const { return bell_.first.get(); }

 private:
  std::pair<UniqueFd, UniqueFd> bell_;
  std::mutex mutex_;
  std::vector<Change> changes_;
};

void Follow(Inbox& inbox) {
  v1::WatchRequest watch;
  watch.set_follow(true);
  watch.set_with_sessions(true);
  const Result<> outcome = WatchRequests(watch, [&](const v1::Overview& overview) -> Result<> {
    inbox.Post([overview](Board& board) -> Result<> {
      board.Update(overview, Board::Clock::now());
      return {};
    });
    return {};
  });
  inbox.Post(
      [outcome](Board&) { return outcome ? Fail("the daemon has ended the stream") : outcome; });
}

// The commands themselves answer and stop, so a key can do nothing that they cannot.
void RunCommand(Inbox& inbox, Strings arguments) {
  arguments.insert(arguments.begin(), FindOwnProgram(kCommandsProgram).value_or(""));
  const Result<ProcessOutput> output =
      CaptureProcess({.arguments = arguments, .new_session = true});
  const std::string text = !output               ? output.error().cause
                           : output->status == 0 ? output->out
                                                 : output->err;
  inbox.Post([line = text.substr(0, text.find('\n'))](Board& board) -> Result<> {
    board.message = line;
    return {};
  });
}

// With nothing counting down, it sleeps until a key or the daemon wakes it.
int MillisUntilRedraw(const Board& board) {
  if (board.request() == nullptr) return -1;
  if (!board.TakesAnswers(Board::Clock::now())) return 100;
  const int64_t left = board.request()->expires_micros() - NowMicros();
  return left > 0 ? static_cast<int>(left % kMicrosPerSecond / 1000) + 1 : -1;
}

Result<> Serve(const Screen& screen, Inbox& inbox) {
  Board board;
  for (;;) {
    screen.Draw(board);
    std::array<pollfd, 2> waits{{{STDIN_FILENO, POLLIN, 0}, {inbox.bell(), POLLIN, 0}}};
    poll(waits.data(), waits.size(), MillisUntilRedraw(board));
    if ((waits[0].revents & (POLLHUP | POLLERR | POLLNVAL)) != 0) return {};
    // Keys first: they were pressed for what is on the screen now.
    for (int key = Screen::ReadKey(); key != kNoKey; key = Screen::ReadKey()) {
      if (key == 'q') return {};
      board.message.clear();
      if (key == kUp || key == kDown) board.StepSession(key == kUp ? -1 : 1);
      if (key == '\t') board.StepRequest(Board::Clock::now());
      if (Strings command = board.Press(key, Board::Clock::now()); !command.empty()) {
        std::thread(RunCommand, std::ref(inbox), std::move(command)).detach();
      }
    }
    TRY(inbox.Deliver(board));
  }
}

Result<int> RunDashboard(const Arguments& /*arguments*/) {
  const Locations locations = TRY(FindLocations());
  TRY(DaemonClient::Connect(locations));
  auto bell = TRY(MakeSocketPair());
  static Inbox& inbox = *new Inbox(std::move(bell));
  const Screen screen = TRY(Screen::Open(locations.home));
  // A change of size must wake the thread that draws, so the others leave signals to it.
  sigset_t resize;
  sigemptyset(&resize);
  sigaddset(&resize, SIGWINCH);
  pthread_sigmask(SIG_BLOCK, &resize, nullptr);
  std::thread(Follow, std::ref(inbox)).detach();
  pthread_sigmask(SIG_UNBLOCK, &resize, nullptr);
  const Result<> served = Serve(screen, inbox);
  Screen::Close();
  return served.map([] { return 0; });
}

const CommandHandler kDashboard("dashboard", RunDashboard);

}  // namespace
}  // namespace safehouse::dashboard

int main(int argc, char** argv) { return safehouse::Dispatch("safehouse-dashboard", argc, argv); }
