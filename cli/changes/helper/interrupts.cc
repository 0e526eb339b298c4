
#include <csignal>

#include "cli/changes/helper/journal.h"

namespace safehouse::copy {
namespace {

constexpr int kInterrupts[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};

void MaskInterrupts(int how) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : kInterrupts) {
    // Linux would keep one that is ignored, as under nohup, waiting too.
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&signals, number);
  }
  pthread_sigmask(how, &signals, nullptr);
}

}  // namespace

void HoldInterrupts() { MaskInterrupts(SIG_BLOCK); }
void ReleaseInterrupts() { MaskInterrupts(SIG_UNBLOCK); }

Result<> CheckNotInterrupted() {
  sigset_t waiting;
  sigpending(&waiting);
  for (const int number : kInterrupts) {
    if (sigismember(&waiting, number) == 1) return Fail("interrupted", "run the command again");
  }
  return {};
}

}  // namespace safehouse::copy
