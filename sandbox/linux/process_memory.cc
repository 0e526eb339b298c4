#include "sandbox/linux/process_memory.h"

#include <poll.h>
#include <sys/uio.h>

#include <climits>
#include <cstring>

#include "lib/base/files.h"
#include "lib/base/unix_socket.h"

namespace safehouse {
namespace {

// The session waits on the warden, so the warden must not wait for a stopped ancestor.
constexpr int kRelayPatienceMillis = 2000;

struct MemoryRequest {
  int64_t pid;
  uint64_t address;
  uint64_t size;
};

}  // namespace

std::optional<std::string> ReadProcessMemory(pid_t pid, uint64_t address, size_t size) {
  std::string bytes(size, '\0');
  const iovec ours{bytes.data(), size};
  const iovec theirs{reinterpret_cast<void*>(address), size};
  ssize_t count = process_vm_readv(pid, &ours, 1, &theirs, 1, 0);
  // Some container profiles block that call and leave this file.
  if (count < 0 && (errno == EPERM || errno == ENOSYS)) {
    const Result<UniqueFd> memory = OpenFile(Cat("/proc/", pid, "/mem"), O_RDONLY);
    if (memory) count = pread(memory->get(), bytes.data(), size, static_cast<off_t>(address));
  }
  return count == static_cast<ssize_t>(size) ? std::optional(std::move(bytes)) : std::nullopt;
}

std::optional<std::string> MemoryRelay::Read(pid_t pid, uint64_t address, size_t size) {
  const std::lock_guard lock(mutex_);
  if (owed_answer_ && !AwaitAnswer(0)) return std::nullopt;
  const MemoryRequest request{pid, address, size};
  if (!SendFrame(socket_.get(), {reinterpret_cast<const char*>(&request), sizeof request})) {
    return std::nullopt;
  }
  std::optional<std::string> bytes = AwaitAnswer(kRelayPatienceMillis);
  return bytes && bytes->size() == size ? std::move(bytes) : std::nullopt;
}

std::optional<std::string> MemoryRelay::AwaitAnswer(int milliseconds) {
  pollfd wait{socket_.get(), POLLIN, 0};
  owed_answer_ = RetryOnInterrupt([&] { return poll(&wait, 1, milliseconds); }) <= 0;
  if (owed_answer_) return std::nullopt;
  Result<Frame> answer = ReceiveFrame(socket_.get());
  return answer ? std::optional(std::move(answer->bytes)) : std::nullopt;
}

bool MemoryRelay::AnswerOne(int socket) {
  const Result<Frame> frame = ReceiveFrame(socket);
  MemoryRequest request{};
  if (!frame || frame->bytes.size() != sizeof request) return false;
  std::memcpy(&request, frame->bytes.data(), sizeof request);
  const auto bytes = ReadProcessMemory(static_cast<pid_t>(request.pid), request.address,
                                       std::min<uint64_t>(request.size, PATH_MAX));
  return SendFrame(socket, bytes.value_or("")).has_value();
}

}  // namespace safehouse
