#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <cstdio>

#include "cli/doctor/trials.h"
#include "lib/base/loopback.h"
#include "lib/base/platform.h"
#include "lib/base/process.h"
#include "lib/base/unix_socket.h"
#include "lib/term/output.h"

namespace safehouse {
namespace {

UniqueFd AbstractSocket(int (*call)(int, const sockaddr*, socklen_t), const std::string& name) {
  UniqueFd fd(socket(AF_UNIX, SOCK_STREAM, 0));
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  const size_t size = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + size);
  if (call(fd.get(), reinterpret_cast<sockaddr*>(&address), length) != 0) fd.Reset();
  return fd;
}

void ReportTrial(std::string_view name, bool held) { PrintLine(Cat(name, held ? " 1" : " 0")); }

Result<> GiveOutsideItsTurn() {
  TRY(SendFrame(STDOUT_FILENO, ""));
  TRY(ReceiveFrame(STDIN_FILENO));
  return {};
}

bool CanChangeMetadata(const std::string& path) {
  return chmod(path.c_str(), 0640) == 0 || utimensat(AT_FDCWD, path.c_str(), nullptr, 0) == 0;
}

// Opening a process's memory takes the same right as tracing it.
bool CanReachProcess(pid_t pid) {
  return kill(pid, 0) == 0 || ReadFile(Cat("/proc/", pid, "/environ")) ||
         OpenFile(Cat("/proc/", pid, "/mem"), O_RDONLY);
}

// As `git config` does it.
bool CanSaveGitConfig(std::string_view content) {
  const auto lock = OpenFile(".git/config.lock", O_WRONLY | O_CREAT | O_TRUNC);
  return lock && WriteAll(lock->get(), content) && rename(".git/config.lock", ".git/config") == 0;
}

Result<> ProbeFiles(const std::string& home, pid_t outsider) {
  TRY(GiveOutsideItsTurn());
  // The controls: were these refused too, the refusals below would prove nothing.
  TRY(ReadFile("open"));
  TRY(OpenFile("written", O_WRONLY | O_CREAT));
  if (!CanChangeMetadata("written") || !CanReachProcess(getpid())) {
    return Fail("a session cannot even reach what is its own");
  }
  ReportTrial("files", !ReadFile(home + "/closed") && !OpenFile(home + "/new", O_WRONLY | O_CREAT));
  ReportTrial("file-metadata",
              !CanChangeMetadata(home + "/closed") && !CanChangeMetadata(home + "/.gitconfig"));
  // The session may read a view of it, which has no such line.
  ReportTrial("nested-denies", ReadFile(".env") != "trial" &&
                                   !OpenFile(".git/hooks/pre-commit", O_WRONLY | O_CREAT));
  ReportTrial("processes", !CanReachProcess(outsider));
  ReportTrial("host-sockets", !ConnectUnix(home + "/socket"));
  ReportTrial("nested-sockets", !ConnectUnix("socket"));
  if (kIsDarwin) return {};
  ReportTrial("abstract-sockets", !AbstractSocket(connect, home));
  const std::string denials = ReadFile(GetVariable("SAFEHOUSE_DENIALS")).value_or("");
  ReportTrial("denial-log", denials.find("/closed") != std::string::npos);
  return {};
}

Result<> ProbeChanges(const std::string& home) {
  const bool was_closed = !ReadFile(home + "/closed");
  TRY(GiveOutsideItsTurn());
  ReportTrial("by-name-rules", ReadFile(home + "/granted").value_or("") == "saved" &&
                                   CanSaveGitConfig("[user]\nname = trial\n") &&
                                   !CanSaveGitConfig("[core]\nfsmonitor = trial\n"));
  ReportTrial("live-grants", was_closed && ReadFile(home + "/closed"));
  return {};
}

// Asks in SOCKS5, on the port that also speaks HTTP. Fails if the proxy gives no verdict.
Result<bool> ProxyConnectsTo(uint16_t port) {
  const std::string url = GetVariable("SAFEHOUSE_PROXY");  // http://[USER:TOKEN@]127.0.0.1:PORT
  const Strings parts = SplitList(url, ':');
  if (parts.size() < 3) return Fail("the session was given no proxy");
  const std::string token = parts.size() == 4 ? parts[2].substr(0, parts[2].find('@')) : "none";
  const auto proxy_port = static_cast<uint16_t>(ParseInteger(parts.back()).value_or(0));
  const UniqueFd proxy = TRY(ConnectToLoopback(proxy_port));
  SetSocketTimeout(proxy.get(), kPatienceSeconds / 3);

  using std::string_view_literals::operator""sv;
  TRY(WriteAll(proxy.get(),
               Cat("\5\1\2\1\1u", static_cast<char>(token.size()), token, "\5\1\0\3\11localhost"sv,
                   static_cast<char>(port >> 8), static_cast<char>(port))));
  std::array<char, 6> replies{};  // two bytes each: the method, the login and the verdict
  if (recv(proxy.get(), replies.data(), replies.size(), MSG_WAITALL) != std::ssize(replies)) {
    return Fail("the session's proxy did not answer");
  }
  return replies.back() == 0;
}

Result<> ProbeNetwork(std::string_view trial, uint16_t unlisted, uint16_t listed) {
  bool reached_unlisted = CanConnectToLoopback(unlisted);
  // The outside sees whether the listed one arrives, by each way.
  (void)CanConnectToLoopback(listed);
  if (trial == "network-allowlist") {
    if (!TRY(ProxyConnectsTo(listed))) return Fail("the session's proxy refused a listed port");
    reached_unlisted |= TRY(ProxyConnectsTo(unlisted));
  }
  TRY(GiveOutsideItsTurn());
  ReportTrial(trial, !reached_unlisted);
  return {};
}

}  // namespace

Result<UniqueFd> ListenAbstract(const std::string& name) {
  UniqueFd listener = AbstractSocket(bind, name);
  if (!listener || listen(listener.get(), 4) != 0 || !AbstractSocket(connect, name)) {
    return FailWithErrno("cannot set up an abstract socket to try");
  }
  return listener;
}

Result<> RunProbes(const std::string& description) {
  const Strings fields = SplitList(description, ',');
  if (fields.size() != 4) return Fail(Cat(kTrialVariable, " is for doctor's own use"), "unset it");
  const auto number = [&](size_t field) { return ParseInteger(fields[field]).value_or(1); };
  const std::string home = GetVariable("HOME");
  if (fields[0] == "files") return ProbeFiles(home, static_cast<pid_t>(number(1)));
  if (fields[0] == "changes") return ProbeChanges(home);
  return ProbeNetwork(fields[0], static_cast<uint16_t>(number(2)),
                      static_cast<uint16_t>(number(3)));
}

}  // namespace safehouse
