#include "sandbox/gateway/linux/namespace_helper.h"

#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cstring>

#include "lib/base/files.h"
#include "lib/base/platform.h"
#include "sandbox/gateway/confinement.h"

namespace safehouse::gateway {
namespace {

// For a socket, or with `inode` for its owner.
struct HelperRequest {
  int family, type, protocol;
  uint32_t inode;
};

Result<> JoinNamespace(int network_namespace) {
  const UniqueFd owner(ioctl(network_namespace, NS_GET_USERNS));
  if (setns(owner.get(), CLONE_NEWUSER) == 0 && setns(network_namespace, CLONE_NEWNET) == 0) {
    return {};
  }
  return FailWithErrno("cannot join the session's network");
}

std::string FindOwner(uint32_t inode) {
  const auto list = [](const std::string& folder) {
    return ListDirectory(folder).value_or(std::vector<DirectoryEntry>());
  };
  const auto own_namespace = ReadLink("/proc/self/ns/net");
  for (const DirectoryEntry& entry : list("/proc")) {
    const std::string process = Cat("/proc/", entry.name);
    if (!ParseInteger(entry.name) || ReadLink(process + "/ns/net") != own_namespace) continue;
    for (const DirectoryEntry& fd : list(process + "/fd")) {
      if (ReadLink(Cat(process, "/fd/", fd.name)) != Cat("socket:[", inode, "]")) continue;
      return Cat(entry.name, " ", Trim(ReadFile(process + "/comm").value_or("")));
    }
  }
  return "";
}

[[noreturn]] void ServeGateway(int channel, int network_namespace) {
  Result<> ready = JoinNamespace(network_namespace);
  RefuseDebuggers();
  // Holding the warden's socket or a listener would hide the gateway's death.
  dup2(channel, STDIN_FILENO);
  CloseDescriptorsFrom(STDIN_FILENO + 1);
  // So that the gateway cannot get a kind of socket from us that it may not make itself.
  if (ready) ready = RestrictSystemCalls();
  bool serving = SendFrame(STDIN_FILENO, ready ? "" : ready.error().cause) && ready;
  for (HelperRequest request{}; serving;) {
    if (recv(STDIN_FILENO, &request, sizeof request, MSG_WAITALL) != sizeof request) break;
    const UniqueFd made(socket(request.family, request.type, request.protocol));
    serving = SendFrame(STDIN_FILENO, request.inode == 0 ? "" : FindOwner(request.inode),
                        made ? std::vector{made.get()} : std::vector<int>{})
                  .has_value();
  }
  _exit(0);
}

Frame AskHelper(int channel, const HelperRequest& request) {
  if (send(channel, &request, sizeof request, 0) != sizeof request) return {};
  return ReceiveFrame(channel).value_or(Frame());
}

}  // namespace

Result<NamespaceHelper> NamespaceHelper::Start(int network_namespace) {
  auto [ours, theirs] = TRY(MakeSocketPair());
  const pid_t child = fork();
  if (child < 0) return FailWithErrno("cannot start the gateway's helper");
  if (child == 0) ServeGateway(theirs.get(), network_namespace);
  theirs.Reset();
  const Frame joined = TRY(ReceiveFrame(ours.get()));
  if (!joined.bytes.empty()) return Fail(joined.bytes, "run `safehouse doctor`");
  NamespaceHelper helper;
  helper.channel_ = std::move(ours);
  return helper;
}

UniqueFd NamespaceHelper::MakeSocket(int family, int type, int protocol) const {
  Frame reply = AskHelper(channel_.get(), {family, type, protocol, 0});
  if (!reply.descriptors.empty()) return std::move(reply.descriptors.front());
  errno = EAFNOSUPPORT;
  return {};
}

std::string NamespaceHelper::OwnerOf(uint32_t inode) const {
  return AskHelper(channel_.get(), {AF_UNSPEC, 0, 0, inode}).bytes;
}

}  // namespace safehouse::gateway
