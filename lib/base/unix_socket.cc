#include "lib/base/unix_socket.h"

#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include <array>
#include <cstring>

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/pipe.h"
#include "lib/base/platform.h"

namespace safehouse {
namespace {

constexpr size_t kMaxDescriptors = 128;
// What macOS lets one message carry. It opens them all in the receiver, room for them or not.
constexpr size_t kMostPassedAtOnce = 512;
constexpr uint32_t kMaxFrameBytes = 64 * kMebibyte;
// Set in a frame's length when its last descriptor is a receipt, which the receiver closes.
constexpr uint32_t kHasReceipt = uint32_t{1} << 31;

struct ControlBuffer {
  alignas(cmsghdr) std::array<char, 2 * sizeof(cmsghdr) + kMostPassedAtOnce * sizeof(int)> bytes{};
};

UniqueFd CloseOnExec(int fd) {
  if (fd >= 0) fcntl(fd, F_SETFD, FD_CLOEXEC);
  return UniqueFd(fd);
}

using AddressCall = int (*)(int, const sockaddr*, socklen_t);

Result<UniqueFd> SocketAt(const std::string& path, AddressCall call, std::string_view action) {
  UniqueFd socket_fd = CloseOnExec(socket(AF_UNIX, SOCK_STREAM, 0));
  if (!socket_fd) return FailWithErrno(action, path);
  const auto use = [&](const std::string& name) {
    sockaddr_un address{};
    address.sun_family = AF_UNIX;
    if (name.size() >= sizeof address.sun_path) return ENAMETOOLONG;
    name.copy(address.sun_path, name.size());
    const int result = RetryOnInterrupt([&] {
      return call(socket_fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
    });
    return result == 0 ? 0 : errno;
  };
  int code = use(path);
  if (code == ENAMETOOLONG) {
    const UniqueFd directory = TRY(OpenFile(std::string(ParentOf(path)), O_RDONLY | O_DIRECTORY));
    code = WithShortName(directory.get(), BaseName(path), use);
  }
  if (code != 0) return FailWithCode(code, Cat(action, " ", path));
  return socket_fd;
}

void TakeDescriptors(msghdr& message, std::vector<UniqueFd>& descriptors) {
  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  if (header == nullptr || header->cmsg_type != SCM_RIGHTS) return;
  for (size_t at = 0; CMSG_LEN(at + sizeof(int)) <= header->cmsg_len; at += sizeof(int)) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(header) + at, sizeof fd);
    descriptors.push_back(CloseOnExec(fd));
  }
}

Result<> ReceiveExactly(int socket, void* into, size_t size, std::vector<UniqueFd>& descriptors,
                        size_t max_descriptors = kMaxDescriptors) {
  for (size_t done = 0; done < size;) {
    ControlBuffer control;
    iovec rest{static_cast<char*>(into) + done, size - done};
    msghdr message{};
    message.msg_iov = &rest;
    message.msg_iovlen = 1;
    message.msg_control = control.bytes.data();
    message.msg_controllen = sizeof control.bytes;
    const ssize_t count = RetryOnInterrupt([&] { return recvmsg(socket, &message, 0); });
    if (count < 0) return FailWithErrno("cannot receive a message");
    if (count == 0) return FailWithCode(EPIPE, "cannot receive a message");
    TakeDescriptors(message, descriptors);
    if (descriptors.size() > max_descriptors)
      return FailWithCode(EMSGSIZE, "cannot receive a message");
    done += static_cast<size_t>(count);
  }
  return {};
}

Result<> SendMarked(int socket, std::string_view bytes, const std::vector<int>& descriptors,
                    uint32_t marks) {
  if (bytes.size() > kMaxFrameBytes || descriptors.size() > kMaxDescriptors) {
    return FailWithCode(EMSGSIZE, "cannot send a message");
  }
  const auto size = static_cast<uint32_t>(bytes.size()) | marks;
  std::string framed(reinterpret_cast<const char*>(&size), sizeof size);
  framed += bytes;

  ControlBuffer control;
  msghdr message{};
  if (!descriptors.empty()) {
    const size_t length = descriptors.size() * sizeof(int);
    message.msg_control = control.bytes.data();
    message.msg_controllen = static_cast<socklen_t>(CMSG_SPACE(length));
    auto* header = reinterpret_cast<cmsghdr*>(control.bytes.data());
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = static_cast<socklen_t>(CMSG_LEN(length));
    std::memcpy(CMSG_DATA(header), descriptors.data(), length);
  }
  for (size_t done = 0; done < framed.size();) {
    iovec rest{framed.data() + done, framed.size() - done};
    message.msg_iov = &rest;
    message.msg_iovlen = 1;
    const ssize_t count = RetryOnInterrupt([&] { return sendmsg(socket, &message, MSG_NOSIGNAL); });
    if (count < 0) return FailWithErrno("cannot send a message");
    message.msg_control = nullptr;
    message.msg_controllen = 0;
    done += static_cast<size_t>(count);
  }
  return {};
}

}  // namespace

Result<UniqueFd> ConnectUnix(const std::string& path) {
  return SocketAt(path, connect, "cannot connect to");
}

Result<UniqueFd> ListenUnix(const std::string& path) {
  UniqueFd listener = TRY(SocketAt(path, bind, "cannot listen on"));
  if (chmod(path.c_str(), 0600) != 0 || listen(listener.get(), SOMAXCONN) != 0) {
    return FailWithErrno("cannot listen on", path);
  }
  return listener;
}

Result<UniqueFd> ListenUnixIn(int directory, std::string_view name) {
  Result<UniqueFd> listener;
  const int code = WithShortName(directory, name, [&](const std::string& path) {
    listener = ListenUnix(path);
    return 0;
  });
  if (code != 0) return FailWithCode(code, Cat("cannot listen on ", name));
  return listener;
}

Result<std::pair<UniqueFd, UniqueFd>> MakeSocketPair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) {
    return FailWithErrno("cannot create a socket pair");
  }
  return std::pair(CloseOnExec(ends[0]), CloseOnExec(ends[1]));
}

void SetSocketTimeout(int socket, int seconds) {
  const timeval timeout{seconds, 0};
  setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
}

bool HasHungUp(int socket) {
  char next = 0;
  return recv(socket, &next, 1, MSG_PEEK | MSG_DONTWAIT) == 0;
}

Result<> SendFrame(int socket, std::string_view bytes, const std::vector<int>& descriptors) {
  if (kIsDarwin && !descriptors.empty())
    return SendFrameAndAwaitReceipt(socket, bytes, descriptors);
  return SendMarked(socket, bytes, descriptors, 0);
}

// The receipt is a pipe's write end. It needs no turn among the socket's own messages, and it also
// closes if the receiver dies.
Result<> SendFrameAndAwaitReceipt(int socket, std::string_view bytes,
                                  std::vector<int> descriptors) {
  Pipe receipt = TRY(MakePipe());
  descriptors.push_back(receipt.write_end.get());
  TRY(SendMarked(socket, bytes, descriptors, kHasReceipt));
  receipt.write_end.Reset();
  TRY(ReadAll(receipt.read_end.get(), 0));
  return {};
}

Result<Frame> ReceiveFrame(int socket) {
  Frame frame;
  uint32_t size = 0;
  TRY(ReceiveExactly(socket, &size, sizeof size, frame.descriptors));
  if ((size & kHasReceipt) != 0 && !frame.descriptors.empty()) {
    size &= ~kHasReceipt;
    frame.descriptors.pop_back();
  }
  if (size > kMaxFrameBytes) return FailWithCode(EMSGSIZE, "cannot receive a message");
  frame.bytes.resize(size);
  TRY(ReceiveExactly(socket, frame.bytes.data(), size, frame.descriptors));
  return frame;
}

Result<std::string> ReceiveBytes(int socket, uint32_t max_bytes) {
  std::vector<UniqueFd> refused;
  uint32_t size = 0;
  TRY(ReceiveExactly(socket, &size, sizeof size, refused, 0));
  if (size > max_bytes) return FailWithCode(EMSGSIZE, "cannot receive a message");
  std::string bytes(size, '\0');
  TRY(ReceiveExactly(socket, bytes.data(), size, refused, 0));
  return bytes;
}

}  // namespace safehouse
