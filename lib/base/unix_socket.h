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

Result<std::pair<UniqueFd, UniqueFd>> MakeSocketPair();

// Makes blocking reads and writes fail with EAGAIN after `seconds`.
void SetSocketTimeout(int socket, int seconds);

// A length-prefixed message, with up to 128 descriptors.
struct Frame {
  std::string bytes;
  std::vector<UniqueFd> descriptors;
};

Result<> SendFrame(int socket, std::string_view bytes, const std::vector<int>& descriptors = {});

// Fails with EPIPE when the peer has closed, and with EMSGSIZE past 64 MiB.
Result<Frame> ReceiveFrame(int socket);

}  // namespace safehouse
