#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"

// Stream sockets, close-on-exec. A path may be longer than sockaddr_un holds.
namespace safehouse {

Result<UniqueFd> ConnectUnix(const std::string& path);

// The socket is owner-only before it accepts anyone. Fails with EADDRINUSE if `path` exists.
Result<UniqueFd> ListenUnix(const std::string& path);

// The same, in a directory that no path may lead to.
Result<UniqueFd> ListenUnixIn(int directory, std::string_view name);

Result<std::pair<UniqueFd, UniqueFd>> MakeSocketPair();

// Makes blocking reads and writes fail with EAGAIN after `seconds`.
void SetSocketTimeout(int socket, int seconds);

// True if the peer has closed, and has left nothing to read.
bool HasHungUp(int socket);

// A length-prefixed message, with up to 128 descriptors.
struct Frame {
  std::string bytes;
  std::vector<UniqueFd> descriptors;
};

// The caller may close `descriptors` as soon as this returns. macOS shuts down a socket that exists
// only in a message, so there a frame with descriptors is sent as by SendFrameAndAwaitReceipt.
Result<> SendFrame(int socket, std::string_view bytes, const std::vector<int>& descriptors = {});

// Returns once the peer has received the descriptors, or has gone.
Result<> SendFrameAndAwaitReceipt(int socket, std::string_view bytes, std::vector<int> descriptors);

// Fails with EPIPE when the peer has closed, and with EMSGSIZE past 64 MiB.
Result<Frame> ReceiveFrame(int socket);

// The same from a peer that is not trusted. A frame with descriptors is refused.
Result<std::string> ReceiveBytes(int socket, uint32_t max_bytes);

}  // namespace safehouse
