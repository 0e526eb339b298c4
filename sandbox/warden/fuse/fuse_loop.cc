#include "sandbox/warden/fuse/fuse_loop.h"

#define FUSE_USE_VERSION 35
#include <fcntl.h>
#include <fuse_lowlevel.h>
#include <poll.h>
#include <sched.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdlib>

#include "lib/base/proc_text.h"
#include "lib/base/unique_fd.h"
#include "sandbox/warden/linux/request_threads.h"

namespace safehouse {
namespace {

// Requests come in bursts, and waking a sleeping processor costs more than serving one. So after
// each, look for the next for a moment, unless some task is waiting for a processor.
class Lingerer {
 public:
  Lingerer() : load_(open("/proc/loadavg", O_RDONLY | O_CLOEXEC)) {
    cpu_set_t usable{};
    if (sched_getaffinity(0, sizeof usable, &usable) == 0) processors_ = CPU_COUNT(&usable);
  }

  void AwaitNext(int device) const {
    constexpr std::chrono::microseconds kPatience{100};
    if (!HasProcessorToSpare()) return;
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    pollfd request{device, POLLIN, 0};
    while (poll(&request, 1, 0) == 0 && std::chrono::steady_clock::now() < deadline) {
    }
  }

 private:
  bool HasProcessorToSpare() const {
    std::array<char, 128> text{};
    const ssize_t size = processors_ > 1 ? pread(load_.get(), text.data(), text.size(), 0) : 0;
    if (size <= 0) return false;
    const auto runnable = RunnableTasksIn({text.data(), static_cast<size_t>(size)});
    return runnable && *runnable <= processors_;
  }

  UniqueFd load_;
  int processors_ = 1;
};

}  // namespace

void StartServing(fuse_session* fuse) {
  static RequestThreads threads;
  threads.Start([fuse] {
    fuse_buf buffer{};
    const Lingerer lingerer;
    while (fuse_session_exited(fuse) == 0) {
      const int size = fuse_session_receive_buf(fuse, &buffer);
      if (size == -EINTR) continue;
      if (size <= 0 || !threads.Handle([&] { fuse_session_process_buf(fuse, &buffer); })) break;
      lingerer.AwaitNext(fuse_session_fd(fuse));
    }
    free(buffer.mem);
  });
}

}  // namespace safehouse
