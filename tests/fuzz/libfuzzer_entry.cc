// libFuzzer's own limits are in wall time, which a busy or sleeping machine uses up. These are in
// processor time.

#include <sys/time.h>

#include <csignal>
#include <cstdint>

#include "tests/fuzz/fuzz.h"

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  // At `ulimit -t`, ask libFuzzer to print its figures and leave.
  std::signal(SIGXCPU, [](int) { std::raise(SIGUSR1); });
  // An input that takes too long is saved as a crash.
  std::signal(SIGPROF, [](int) { std::raise(SIGABRT); });
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr itimerval kLimit{.it_value = {.tv_sec = 3}};
  setitimer(ITIMER_PROF, &kLimit, nullptr);
  safehouse::fuzz::RunChecks({reinterpret_cast<const char*>(data), size});
  return 0;
}
