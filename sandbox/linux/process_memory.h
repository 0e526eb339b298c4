#pragma once

#include <sys/types.h>

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "lib/base/unique_fd.h"

namespace safehouse {

// All of the bytes, or nothing.
std::optional<std::string> ReadProcessMemory(pid_t pid, uint64_t address, size_t size);

// The same, through an ancestor of the process, which Yama lets read it.
class MemoryRelay {
 public:
  explicit MemoryRelay(UniqueFd socket) : socket_(std::move(socket)) {}

  // Nothing, too, while the ancestor is stopped and after it has ended.
  std::optional<std::string> Read(pid_t pid, uint64_t address, size_t size);

  // The ancestor's half. False once the other end has closed.
  static bool AnswerOne(int socket);

 private:
  std::optional<std::string> AwaitAnswer(int milliseconds);

  std::mutex mutex_;
  UniqueFd socket_;
  bool owed_answer_ = false;
};

}  // namespace safehouse
