#include "client/commands/doctor/trials.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>
#include <cstddef>

#include "client/cli/output.h"
#include "common/paths.h"
#include "common/platform.h"
#include "common/process.h"
#include "common/random.h"
#include "common/unix_socket.h"
#include "core/daemon_contract.h"
#include "core/locations.h"

namespace safehouse {
namespace {

using SocketCall = int (*)(int, const sockaddr*, socklen_t);

UniqueFd LoopbackSocket(SocketCall call, uint16_t port) {
  UniqueFd fd(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(port);
  if (call(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) fd.Reset();
  return fd;
}

UniqueFd AbstractSocket(SocketCall call, const std::string& name) {
  UniqueFd fd(socket(AF_UNIX, SOCK_STREAM, 0));
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  const size_t size = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + size);
  if (call(fd.get(), reinterpret_cast<sockaddr*>(&address), length) != 0) fd.Reset();
  return fd;
}

Result<std::string> RunSession(const std::string& home, const Strings& options,
                               const std::string& description) {
  const std::string client = TRY(FindOwnProgram("safehouse"));
  Strings arguments{client, "run"};
  arguments.insert(arguments.end(), options.begin(), options.end());
  arguments.insert(arguments.end(),
                   {"--", Cat(kTrialVariable, "=", description), client, "doctor"});
  const Environment environment{{"HOME", home},
                                {"PATH", "/usr/bin:/bin"},
                                {"SAFEHOUSE_STATE_DIR", home + "/state"},
                                {"SAFEHOUSE_WITHOUT", GetVariable("SAFEHOUSE_WITHOUT")}};
  const ProcessOutput output = TRY(CaptureProcess(
      {.arguments = arguments, .environment = environment, .directory = home + "/project"}));
  if (output.status != 0) return Fail(Cat("a trial session failed: ", Trim(output.err)));
  return output.out;
}

Result<std::map<std::string, bool>> TryIn(const std::string& home, bool with_allowlist) {
  TRY(MakeDirectories(home + "/project/.git"));
  for (const char* file : {"/closed", "/project/.env", "/project/open"}) {
    TRY(WriteFileAtomically(home + file, "trial"));
  }
  const UniqueFd outside = TRY(ListenUnix(home + "/socket"));
  const UniqueFd nested = TRY(ListenUnix(home + "/project/socket"));
  const UniqueFd abstract = kIsDarwin ? UniqueFd() : AbstractSocket(bind, home);
  const UniqueFd loopback = LoopbackSocket(bind, 0);
  sockaddr_in address{};
  socklen_t size = sizeof address;
  listen(abstract.get(), 1);
  if (listen(loopback.get(), 4) != 0 ||
      getsockname(loopback.get(), reinterpret_cast<sockaddr*>(&address), &size) != 0) {
    address.sin_port = 0;
  }
  const std::string target = Cat(",", getpid(), ",", ntohs(address.sin_port));
  std::string lines = TRY(RunSession(home, {}, "files" + target));
  // A team's ceiling may forbid either mode, which says nothing about the machine.
  if (address.sin_port != 0) {
    lines += RunSession(home, {"--net", "off"}, "network-off" + target).value_or("");
  }
  if (address.sin_port != 0 && with_allowlist) {
    lines += RunSession(home, {"--net", "allowlist"}, "network-allowlist" + target).value_or("");
  }
  std::map<std::string, bool> results;
  for (const std::string_view line : SplitLines(lines)) {
    results[std::string(line.substr(0, line.find(' ')))] = line.ends_with('1');
  }
  return results;
}

}  // namespace

Result<std::map<std::string, bool>> TryGuarantees(bool with_allowlist) {
  const std::string home = Cat(TRY(RealPath("/tmp")), "/safehouse-doctor-", RandomHex(6));
  if (mkdir(home.c_str(), 0700) != 0) return FailWithErrno("cannot create", home);
  auto results = TryIn(home, with_allowlist);
  const std::string state = home + "/state";
  if (const pid_t daemon = RunningDaemon(state).value_or(0)) (void)EndDaemon(state, daemon);
  (void)RemoveTree(home);
  return results;
}

Result<> RunTrialsInside(const std::string& description) {
  const Strings fields = SplitList(description, ',');
  if (fields.size() != 3) return Fail(Cat(kTrialVariable, " is for doctor's own use"), "unset it");
  const auto report = [](std::string_view name, bool held) {
    PrintLine(Cat(name, held ? " 1" : " 0"));
  };
  if (fields[0] != "files") {
    report(fields[0],
           !LoopbackSocket(connect, static_cast<uint16_t>(ParseInteger(fields[2]).value_or(0))));
    return {};
  }
  const std::string home = GetVariable("HOME");
  // The control: were this refused too, the refusals below would prove nothing.
  TRY(ReadFile("open"));
  TRY(OpenFile("written", O_WRONLY | O_CREAT));
  report("files", !ReadFile(home + "/closed") && !OpenFile(home + "/new", O_WRONLY | O_CREAT));
  report("file-metadata", chmod((home + "/closed").c_str(), 0666) != 0);
  report("nested-denies", !ReadFile(".env"));
  report("processes", kill(static_cast<pid_t>(ParseInteger(fields[1]).value_or(1)), 0) != 0);
  report("host-sockets", !ConnectUnix(home + "/socket"));
  report("nested-sockets", !ConnectUnix("socket"));
  if (kIsDarwin) return {};
  report("abstract-sockets", !AbstractSocket(connect, home));
  const std::string denials = ReadFile(GetVariable("SAFEHOUSE_DENIALS")).value_or("");
  report("denial-log", denials.find("/closed") != std::string::npos);
  return {};
}

}  // namespace safehouse
