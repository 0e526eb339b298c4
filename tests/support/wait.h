#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <string>

// Tests wait for a condition, never for a length of time.
namespace safehouse::test {

// Polls for up to a minute.
[[nodiscard]] bool Eventually(const std::function<bool()>& condition,
                              std::chrono::microseconds pause = std::chrono::milliseconds(10));

// Sends SIGKILL to a process that is not the test's child, and waits until it holds nothing open.
void KillAndAwait(pid_t pid);

// A socket's file exists before it listens. This looks without connecting, on Linux only.
// A socket that has been unlinked keeps its name there, and counts among the `listeners`.
bool IsListening(const std::string& socket_path, int listeners = 1);

// Differs after each write to the file.
std::string WriteStamp(const std::string& path);

}  // namespace safehouse::test
