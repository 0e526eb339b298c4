#include "tests/support/wait.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <thread>

#include "lib/base/files.h"
#include "lib/base/strings.h"

namespace safehouse::test {

bool Eventually(const std::function<bool()>& condition, std::chrono::microseconds pause) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

void KillAndAwait(pid_t pid) {
  ASSERT_GT(pid, 0);
  ASSERT_EQ(kill(pid, SIGKILL), 0);
  ASSERT_TRUE(Eventually([&] {
    // In a container, nobody may reap it.
    const std::string status = ReadFile(Cat("/proc/", pid, "/status")).value_or("");
    return kill(pid, 0) != 0 || (status.find("State:\tZ") != std::string::npos &&
                                 status.find("Threads:\t1\n") != std::string::npos);
  }));
}

bool IsListening(const std::string& socket_path, int listeners) {
  const std::string sockets = ReadFile("/proc/net/unix", 16 * kMebibyte).value_or("");
  return listeners <= std::ranges::count_if(SplitLines(sockets), [&](std::string_view line) {
           return line.ends_with(" " + socket_path) &&
                  line.find(" 00010000 ") != std::string_view::npos;
         });
}

std::string WriteStamp(const std::string& path) {
  std::error_code missing;
  const auto written = std::filesystem::last_write_time(path, missing).time_since_epoch();
  return Cat(std::filesystem::file_size(path, missing), " ", static_cast<int64_t>(written.count()));
}

}  // namespace safehouse::test
