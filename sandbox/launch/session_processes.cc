#include "sandbox/launch/session_processes.h"

#include <chrono>
#include <csignal>
#include <thread>

namespace safehouse {

bool SessionProcesses::KillAll() const {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  // A process that forks and exits during a scan can be missed.
  for (int empty_scans = 0; empty_scans < 3;) {
    empty_scans = Signal(SIGKILL) == 0 ? empty_scans + 1 : 0;
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

}  // namespace safehouse
