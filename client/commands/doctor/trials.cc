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

Result<ProcessSpec> ClientIn(const std::string& home, Strings arguments) {
  arguments.insert(arguments.begin(), TRY(FindOwnProgram("safehouse")));
  const Environment environment{{"HOME", home},
                                {"PATH", "/usr/bin:/bin"},
                                {"SAFEHOUSE_STATE_DIR", home + "/state"},
                                {"SAFEHOUSE_WITHOUT", GetVariable("SAFEHOUSE_WITHOUT")}};
  return ProcessSpec{
      .arguments = arguments, .environment = environment, .directory = home + "/project"};
}

Result<ProcessSpec> SessionIn(const std::string& home, Strings options,
                              const std::string& description) {
  options.insert(options.begin(), "run");
  options.insert(options.end(), {"--", Cat(kTrialVariable, "=", description),
                                 TRY(FindOwnProgram("safehouse")), "doctor"});
  return ClientIn(home, std::move(options));
}

Result<std::string> OutputOf(const Result<ProcessSpec>& spec) {
  if (!spec) return Failure(spec.error());
  const ProcessOutput output = TRY(CaptureProcess(*spec));
  if (output.status != 0) return Fail(Cat("a trial session failed: ", Trim(output.err)));
  return output.out;
}

// Changes things under a running session, which waits for that between two frames.
Result<std::string> RunChangingSession(const std::string& home) {
  auto [ours, theirs] = TRY(MakeSocketPair());
  ProcessSpec spec = TRY(SessionIn(home, {"--add-dirs-ro", home + "/granted"}, "changes,0,0"));
  spec.descriptors = {theirs.get(), theirs.get()};
  const pid_t session = TRY(StartProcess(spec));
  theirs.Reset();
  SetSocketTimeout(ours.get(), 30);
  const bool changed =
      ReceiveFrame(ours.get()) && WriteFileAtomically(home + "/granted", "saved") &&
      OutputOf(ClientIn(home, {"allow", "read", home + "/closed", "--session", "last"})) &&
      SendFrame(ours.get(), "");
  Result<std::string> lines = changed ? ReadAll(ours.get(), kMebibyte) : Result<std::string>("");
  if (!changed || !lines) kill(session, SIGKILL);
  WaitForExit(session);
  return lines;
}

Result<std::map<std::string, bool>> TryIn(const std::string& home, const Strings& expected) {
  TRY(MakeDirectories(home + "/project/.git"));
  for (const char* file : {"/closed", "/granted", "/project/.env", "/project/open"}) {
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
  // The process to signal. Our own number may be 1, which a PID namespace has too.
  TRY(OutputOf(ClientIn(home, {"daemon", "start"})));
  const pid_t outsider = TRY(RunningDaemon(home + "/state"));
  const std::string target = Cat(",", outsider, ",", ntohs(address.sin_port));
  std::string lines = TRY(OutputOf(SessionIn(home, {}, "files" + target)));
  // A team's ceiling may forbid what the others ask for, which says nothing about the machine.
  for (const char* mode : {"off", "allowlist"}) {
    const std::string name = Cat("network-", mode);
    if (address.sin_port == 0 || !Contains(expected, name)) continue;
    lines += OutputOf(SessionIn(home, {"--net", mode}, name + target)).value_or("");
  }
  if (Contains(expected, "live-grants")) lines += RunChangingSession(home).value_or("");
  std::map<std::string, bool> results;
  for (const std::string_view line : SplitLines(lines)) {
    results[std::string(line.substr(0, line.find(' ')))] = line.ends_with('1');
  }
  return results;
}

void ReportTrial(std::string_view name, bool held) { PrintLine(Cat(name, held ? " 1" : " 0")); }

Result<> AwaitChanges(const std::string& home) {
  const bool was_closed = !ReadFile(home + "/closed");
  TRY(SendFrame(STDOUT_FILENO, ""));
  TRY(ReceiveFrame(STDIN_FILENO));
  ReportTrial("by-name-rules", ReadFile(home + "/granted").value_or("") == "saved");
  ReportTrial("live-grants", was_closed && ReadFile(home + "/closed"));
  return {};
}

}  // namespace

Result<std::map<std::string, bool>> TryGuarantees(const Strings& expected) {
  const std::string home = Cat(TRY(RealPath("/tmp")), "/safehouse-doctor-", RandomHex(6));
  if (mkdir(home.c_str(), 0700) != 0) return FailWithErrno("cannot create", home);
  auto results = TryIn(home, expected);
  const std::string state = home + "/state";
  if (const pid_t daemon = RunningDaemon(state).value_or(0)) (void)EndDaemon(state, daemon);
  (void)RemoveTree(home);
  return results;
}

Result<> RunTrialsInside(const std::string& description) {
  const Strings fields = SplitList(description, ',');
  if (fields.size() != 3) return Fail(Cat(kTrialVariable, " is for doctor's own use"), "unset it");
  const std::string home = GetVariable("HOME");
  if (fields[0] == "changes") return AwaitChanges(home);
  if (fields[0] != "files") {
    ReportTrial(
        fields[0],
        !LoopbackSocket(connect, static_cast<uint16_t>(ParseInteger(fields[2]).value_or(0))));
    return {};
  }
  // The control: were this refused too, the refusals below would prove nothing.
  TRY(ReadFile("open"));
  TRY(OpenFile("written", O_WRONLY | O_CREAT));
  ReportTrial("files", !ReadFile(home + "/closed") && !OpenFile(home + "/new", O_WRONLY | O_CREAT));
  ReportTrial("file-metadata", chmod((home + "/closed").c_str(), 0666) != 0);
  ReportTrial("nested-denies", !ReadFile(".env"));
  ReportTrial("processes", kill(static_cast<pid_t>(ParseInteger(fields[1]).value_or(1)), 0) != 0);
  ReportTrial("host-sockets", !ConnectUnix(home + "/socket"));
  ReportTrial("nested-sockets", !ConnectUnix("socket"));
  if (kIsDarwin) return {};
  ReportTrial("abstract-sockets", !AbstractSocket(connect, home));
  const std::string denials = ReadFile(GetVariable("SAFEHOUSE_DENIALS")).value_or("");
  ReportTrial("denial-log", denials.find("/closed") != std::string::npos);
  return {};
}

}  // namespace safehouse
