#include <sys/socket.h>

#include <thread>

#include "cli/inside/broker_link.h"
#include "lib/base/paths.h"
#include "lib/base/process.h"
#include "lib/base/unix_socket.h"
#include "lib/ipc/handover.h"
#include "sandbox/guard/git_protocol.h"
#include "sandbox/guard/remote_url.h"

namespace safehouse {
namespace {

// The broker checks each of these by its hash. Where they prove nothing, the push counts as forced.
void AddProofOfAncestry(const v1::PushCommands& commands, v1::PushOffer& offer) {
  const auto git = [](Strings arguments, std::string input) {
    arguments.insert(arguments.begin(), {"git", "--no-replace-objects"});
    return CaptureProcess({arguments},
                          {.input = std::move(input), .output_limit = kLargestGitMessage / 2})
        .value_or(ProcessOutput())
        .out;
  };
  std::string ids;
  for (const v1::RefUpdate& update : commands.updates()) {
    if (!IsNullId(update.old_id()) && !IsNullId(update.new_id()))
      ids += git({"rev-list", "--ancestry-path", Cat(update.old_id(), "..", update.new_id())}, "");
  }
  const std::string batch = ids.empty() ? "" : git({"cat-file", "--batch=%(objectsize)"}, ids);
  for (size_t at = 0, end = 0; (end = batch.find('\n', at)) != std::string::npos;) {
    const auto size = static_cast<size_t>(ParseInteger(batch.substr(at, end - at)).value_or(0));
    offer.add_commits(batch.substr(end + 1, size));
    at = end + size + 2;
  }
}

// As a server would say it, so that git prints it beside each ref.
std::string Rejection(const v1::PushCommands& commands, const std::string& why) {
  const bool has_bands = Contains(commands.capabilities(), "side-band-64k");
  const auto in_band = [&](std::string_view packet) {
    return has_bands ? Packet(Cat('\1', packet)) : Cat(packet);
  };
  std::string report = in_band(Packet("unpack ok\n"));
  for (const v1::RefUpdate& update : commands.updates())
    report += in_band(Packet(Cat("ng ", update.ref(), " ", why,
                                 commands.updates_size() > 1 ? ", so no ref was sent\n" : "\n")));
  return Cat(report, in_band(kFlushPacket), has_bands ? kFlushPacket : "");
}

// Until the broker has said all.
Result<> RelayBothWays(const BrokerLink& link, bool in_frames) {
  std::thread([socket = link.socket(), in_frames] {
    if (!in_frames) (void)CopyStream(STDIN_FILENO, socket);
    for (std::string request;
         in_frames && !(request = ReadPackets(STDIN_FILENO).value_or("")).empty();)
      (void)SendFrame(socket, request);
    shutdown(socket, SHUT_WR);
  }).detach();
  (void)CopyStream(link.socket(), STDOUT_FILENO);
  return {};
}

Result<> RelayPush(const BrokerLink& link) {
  const std::string advertisement = TRY(ReadPackets(link.socket()));
  if (advertisement.empty()) return {};
  TRY(WriteAll(STDOUT_FILENO, advertisement));
  v1::PushOffer offer;
  offer.set_commands(TRY(ReadPackets(STDIN_FILENO)));
  const v1::PushCommands commands =
      ParsePushCommands(offer.commands()).value_or(v1::PushCommands());
  if (Contains(commands.capabilities(), "push-options"))
    offer.mutable_commands()->append(TRY(ReadPackets(STDIN_FILENO)));
  if (offer.commands().empty()) offer.set_commands(std::string(kFlushPacket));  // git has given up
  AddProofOfAncestry(commands, offer);
  TRY(SendFrame(link.socket(), offer.SerializeAsString()));
  const std::string why_not = TRY(ReceiveFrame(link.socket())).bytes;
  if (why_not.empty()) return RelayBothWays(link, /*in_frames=*/false);
  std::thread reader(
      [] { (void)ReadInPieces(STDIN_FILENO, [](std::string_view) { return true; }); });
  Result<> told = WriteAll(STDOUT_FILENO, Rejection(commands, why_not));
  reader.join();  // git sends its pack before it listens
  return told;
}

// "ssh [OPTIONS] [USER@]HOST COMMAND", as git and git-lfs write it.
std::string UrlIn(const Strings& arguments, std::string_view path) {
  const auto port = std::ranges::find(arguments, "-p");
  if (path.starts_with('\'') && path.size() > 1) path = path.substr(1, path.size() - 2);
  std::string server = arguments.end()[-2];
  if (Contains(server, ':')) server.append("]").insert(server.find('@') + 1, "[");
  return Cat("ssh://", server,
             port == arguments.end() || port + 1 == arguments.end() ? "" : ":" + port[1],
             path.starts_with('/') ? "" : "/", path);
}

}  // namespace

Result<> StandInForSsh(const Strings& arguments) {
  std::string own = GetVariable(std::string(handover::kOwnSshVariable).c_str());
  const std::string setting = own.empty() ? OwnGitSetting("core.sshCommand") : "";
  own += setting;
  if (own.empty() && !GetVariable("GIT_SSH").empty()) own = "\"$GIT_SSH\"";
  const Strings words = arguments.size() < 2 ? Strings() : SplitList(arguments.back(), ' ');
  const std::string service = words.size() < 2 ? "" : words[0];
  if (Contains(Split("git-upload-pack git-receive-pack git-lfs-transfer", ' '), service)) {
    v1::BrokerRequest request;
    request.set_subject(UrlIn(arguments, words[1]));
    // The user's global setting is no sign of that, since it is for keys outside.
    const auto is_projects = [] {
      return CaptureProcess({{"git", "config", "--local", "core.sshCommand"}})
                 .value_or(ProcessOutput{1})
                 .status == 0;
    };
    request.set_has_own_means(setting.empty()
                                  ? !own.empty() && !own.starts_with("ssh -o 'ProxyCommand=")
                                  : is_projects());
    request.set_speaks_version_2(GetVariable("GIT_PROTOCOL").find("version=2") !=
                                 std::string::npos);
    if (service == "git-upload-pack") request.set_service(v1::BrokerRequest::FETCH);
    if (service == "git-receive-pack") request.set_service(v1::BrokerRequest::PUSH);
    if (const std::optional<BrokerLink> link = TRY(BrokerLink::Open(request))) {
      if (service == "git-lfs-transfer") return ServeLfsTransfer(request, words.back() == "upload");
      return link->Finish(service == "git-receive-pack"
                              ? RelayPush(*link)
                              : RelayBothWays(*link, link->is_over_http()));
    }
  }
  if (arguments.size() > 1 && arguments.end()[-2].starts_with(Cat(kUserForHttp, "@"))) {
    return Fail("only git's own work with this project's approved remotes is brokered",
                "`safehouse policy approve`, outside the sandbox, reviews a new remote");
  }
  Strings command{"/bin/sh", "-c", Cat(own.empty() ? "ssh" : own, " \"$@\""), "ssh"};
  // Git has added an option that only OpenSSH knows.
  const bool drops_option =
      own == "\"$GIT_SSH\"" && arguments.size() > 2 && arguments[1] == "SendEnv=GIT_PROTOCOL";
  command.insert(command.end(), arguments.begin() + (drops_option ? 2 : 0), arguments.end());
  return BecomeProgram(command);
}

Result<> StandInForCredentialHelper(const Strings& arguments) {
  // Somebody else may supply the login: a later helper, or a program that prompts.
  if (arguments.size() != 2 || arguments[1] != "get" || !GetVariable("GIT_ASKPASS").empty())
    return {};
  v1::BrokerRequest request;
  request.set_subject(arguments[0]);
  if (!TRY(BrokerLink::Open(request))) return {};
  const std::string link(Trim(TRY(CaptureProcess({{"git", "config", "safehouse.rewrites"}})).out));
  if (symlink(JoinPath(StandInFolder(), "rewrites").c_str(), link.c_str()) != 0 && errno != EEXIST)
    return FailWithErrno("cannot create", link);
  TRY(WriteAll(STDOUT_FILENO, "quit=1\n"));
  return Fail("git-remote is granted, but this git has begun without it",
              "run the same command again");
}

}  // namespace safehouse
