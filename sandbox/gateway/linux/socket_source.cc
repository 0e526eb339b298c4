#include "sandbox/gateway/linux/socket_source.h"

#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "lib/base/platform.h"
#include "lib/base/unix_socket.h"

namespace safehouse::gateway {
namespace {

using SocketArguments = std::array<int, 3>;

bool JoinNamespace(int network_namespace) {
  if (setns(network_namespace, CLONE_NEWNET) == 0) return true;
  const UniqueFd owner(ioctl(network_namespace, NS_GET_USERNS));
  return owner && setns(owner.get(), CLONE_NEWUSER) == 0 &&
         setns(network_namespace, CLONE_NEWNET) == 0;
}

[[noreturn]] void MakeSocketsOnRequest(int channel, int network_namespace) {
  const std::string failure = JoinNamespace(network_namespace) ? "" : std::strerror(errno);
  prctl(PR_SET_DUMPABLE, 0);
  // Holding the warden's socket or a listener would hide the gateway's death.
  dup2(channel, STDIN_FILENO);
  CloseDescriptorsFrom(STDIN_FILENO + 1);
  bool serving = SendFrame(STDIN_FILENO, failure) && failure.empty();
  while (serving) {
    const auto request = ReceiveFrame(STDIN_FILENO);
    SocketArguments arguments{};
    if (!request || request->bytes.size() != sizeof arguments) break;
    std::memcpy(arguments.data(), request->bytes.data(), sizeof arguments);
    const UniqueFd made(socket(arguments[0], arguments[1], arguments[2]));
    serving = SendFrame(STDIN_FILENO, "", made ? std::vector{made.get()} : std::vector<int>{})
                  .has_value();
  }
  _exit(0);
}

}  // namespace

Result<SocketSource> SocketSource::Start(int network_namespace) {
  auto [ours, theirs] = TRY(MakeSocketPair());
  const pid_t child = fork();
  if (child < 0) return FailWithErrno("cannot start the gateway's helper");
  if (child == 0) MakeSocketsOnRequest(theirs.get(), network_namespace);
  theirs.Reset();
  const Frame joined = TRY(ReceiveFrame(ours.get()));
  if (!joined.bytes.empty()) {
    return Fail("cannot join the session's network: " + joined.bytes, "run `safehouse doctor`");
  }
  SocketSource source;
  source.channel_ = std::move(ours);
  return source;
}

UniqueFd SocketSource::Make(int family, int type, int protocol) const {
  const SocketArguments arguments{family, type, protocol};
  const std::string_view request(reinterpret_cast<const char*>(arguments.data()), sizeof arguments);
  if (!SendFrame(channel_.get(), request)) return {};
  auto reply = ReceiveFrame(channel_.get());
  if (reply && !reply->descriptors.empty()) return std::move(reply->descriptors.front());
  errno = EAFNOSUPPORT;
  return {};
}

}  // namespace safehouse::gateway
