#include <sys/socket.h>

#include <csignal>
#include <set>
#include <thread>

#include "cli/inside/broker_link.h"
#include "cli/inside/warden_socket.h"
#include "lib/base/json.h"
#include "lib/base/paths.h"
#include "lib/base/process.h"
#include "lib/base/random.h"
#include "lib/base/unix_socket.h"
#include "lib/term/output.h"
#include "sandbox/guard/remote_url.h"

namespace safehouse {
namespace {

// gh sends every request to the socket that its settings name, and needs some token for each host.
Result<> WriteGhSettings(const std::string& folder, const std::string& socket) {
  const std::string xdg = GetVariable("XDG_CONFIG_HOME");
  std::string own = GetVariable("GH_CONFIG_DIR");
  if (own.empty()) own = (xdg.empty() ? GetVariable("HOME") + "/.config" : xdg) + "/gh";
  const std::string preferences = ReadFile(own + "/config.yml").value_or("");
  std::string settings = Cat("version: \"1\"\nhttp_unix_socket: ", JsonString(socket), "\n");
  for (const std::string_view line : SplitLines(preferences)) {
    if (!line.starts_with("version:") && !line.starts_with("http_unix_socket:") && line != "---")
      settings += Cat(line, "\n");
  }
  v1::InsideRequest request;
  request.mutable_policy();
  const v1::InsideResponse response = TRY(CallOwnWarden(request));
  std::set<std::string> hosts;
  for (const std::string& url : response.policy().git().remotes()) {
    if (const auto remote = RemoteUrl::Parse(url))
      hosts.insert(Cat(JsonString(remote->host),
                       ":\n  user: safehouse\n  oauth_token: safehouse-placeholder\n"));
  }
  // gh has ssh look a remote's host up, which would count as an attempt to read the user's keys.
  const std::string ssh =
      "#!/bin/sh\n[ \"$1\" != -G ] || exec echo \"hostname $2\"\nPATH=${PATH#*:} exec ssh \"$@\"\n";
  for (const auto& [name, text] :
       {std::pair("/config.yml", settings), std::pair("/hosts.yml", Join(hosts, "")),
        std::pair("/ssh", ssh)}) {
    const UniqueFd file = TRY(OpenFile(folder + name, O_WRONLY | O_CREAT, 0700));
    TRY(WriteAll(file.get(), text));
  }
  return {};
}

Result<> RelayCall(int connection) {
  v1::BrokerRequest request;
  request.set_service(v1::BrokerRequest::GITHUB);
  const std::optional<BrokerLink> link = TRY(BrokerLink::Open(request));
  if (!link) return Fail("the feature gh is off", "start the session with `--enable gh`");
  std::thread sender([&] {
    (void)CopyStream(connection, link->socket());
    shutdown(link->socket(), SHUT_RDWR);
  });
  (void)CopyStream(link->socket(), connection);
  shutdown(connection, SHUT_RDWR);
  sender.join();
  return link->Finish();
}

}  // namespace

Result<> StandInForGh(Strings arguments) {
  arguments.insert(arguments.begin(), TRY(FindRealProgram("gh")));
  const std::string folder = TemporaryPath("gh-" + RandomHex(4));
  TRY(MakeDirectories(folder));
  TRY(WriteGhSettings(folder, folder + "/api"));
  std::thread([listener = TRY(ListenUnix(folder + "/api"))] {
    while (UniqueFd connection{accept(listener.get(), nullptr, nullptr)}) {
      std::thread([connection = std::move(connection)] {
        if (const Result<> relayed = RelayCall(connection.get());
            !relayed && !relayed.error().fix.empty())
          PrintError(relayed.error());
      }).detach();
    }
  }).detach();
  Environment environment = CurrentEnvironment();
  environment["GH_CONFIG_DIR"] = folder;
  environment["PATH"].insert(0, folder + ":");
  // The user's own hold answers about other repositories.
  environment["XDG_CACHE_HOME"] = environment["XDG_STATE_HOME"] =
      TemporaryPath("gh-state-" + GetVariable("SAFEHOUSE_SESSION"));
  environment["GH_NO_UPDATE_NOTIFIER"] = "1";
  const pid_t child = TRY(
      StartProcess({.arguments = arguments, .environment = environment, .descriptors = {0, 1, 2}}));
  signal(SIGINT, SIG_IGN);  // gh gets it too, and decides
  const int status = WaitForExit(child);
  (void)RemoveTree(folder);
  _exit(status);
}

}  // namespace safehouse
