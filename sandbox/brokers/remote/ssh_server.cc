#include <sys/socket.h>

#include <thread>

#include "lib/base/unix_socket.h"
#include "sandbox/brokers/remote/git_server.h"
#include "sandbox/guard/git_protocol.h"
#include "sandbox/guard/remote_url.h"

namespace safehouse::broker {
namespace {

Failure SshFailed() {
  return Fail("ssh failed outside the sandbox, where it has no terminal to prompt on",
              "connect once yourself, so that the host is known, and load the key with `ssh-add`");
}

class SshServer : public GitServer {
 public:
  SshServer(const v1::BrokerJob& job, RemoteUrl remote) : job_(job), remote_(std::move(remote)) {}

  Result<> Fetch() override {
    const pid_t ssh = TRY(Start("git-upload-pack", kSessionSocket));
    return WaitForExit(ssh) == 255 ? SshFailed() : Result<>();
  }

  Result<std::string> BeginPush() override {
    auto [ours, theirs] = TRY(MakeSocketPair());
    ssh_ = TRY(Start("git-receive-pack", theirs.get()));
    theirs.Reset();
    socket_ = std::move(ours);
    std::string advertisement = TRY(ReadPackets(socket_.get()));
    if (!advertisement.empty()) return advertisement;
    return WaitForExit(ssh_) == 255 ? SshFailed() : Fail("the server refused the push");
  }

  Result<> FinishPush(const std::string& commands, int pack, const Sink& answer) override {
    TRY(WriteAll(socket_.get(), commands));
    std::thread sender([&] {
      if (pack >= 0) (void)CopyStream(pack, socket_.get());
      shutdown(socket_.get(), SHUT_WR);
    });
    (void)ReadInPieces(socket_.get(), answer);
    shutdown(socket_.get(), SHUT_RDWR);
    shutdown(pack, SHUT_RD);
    sender.join();
    WaitForExit(ssh_);
    return {};
  }

 private:
  Result<pid_t> Start(std::string_view service, int socket) const {
    std::string command = GetVariable("GIT_SSH_COMMAND");
    if (command.empty()) command = TextAt(job_.settings(), "core.sshcommand");
    if (command.empty()) command = GetVariable("GIT_SSH").empty() ? "ssh" : "\"$GIT_SSH\"";
    // The server gets no agent, display or port of the user's.
    Strings arguments{"/bin/sh",
                      "-c",
                      Cat(command, " \"$@\""),
                      "ssh",
                      "-axT",
                      "-oSendEnv=GIT_PROTOCOL",
                      "-oClearAllForwardings=yes"};
    if (!remote_.port.empty()) arguments.push_back("-p" + remote_.port);
    arguments.push_back(Cat(remote_.user, remote_.user.empty() ? "" : "@", remote_.host));
    arguments.push_back(Cat(service, " '", remote_.path, "'"));
    Environment environment = CurrentEnvironment();
    if (job_.request().speaks_version_2() && socket == kSessionSocket)
      environment["GIT_PROTOCOL"] = "version=2";
    return StartProcess({.arguments = arguments,
                         .environment = environment,
                         .descriptors = {socket, socket, STDERR_FILENO}});
  }

  const v1::BrokerJob& job_;
  const RemoteUrl remote_;
  UniqueFd socket_;
  pid_t ssh_ = 0;
};

}  // namespace

Result<std::unique_ptr<GitServer>> ReachOverSsh(const v1::BrokerJob& job) {
  return std::make_unique<SshServer>(job, TRY(RemoteUrl::Parse(job.url())));
}

}  // namespace safehouse::broker
