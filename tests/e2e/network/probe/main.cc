// gateway_probe confined|free ACTION [TARGET]: does one thing, under the gateway's own confinement
// or without it. Between the two it prints a line, and waits for one or for the end of its input.
#include <netdb.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>

#include "lib/base/files.h"
#include "lib/base/unix_socket.h"
#include "sandbox/gateway/confinement.h"

#ifdef __linux__
#include <sys/ptrace.h>
#endif

namespace safehouse {
namespace {

// Sets errno if it fails.
bool Try(std::string_view action, const char* target, pid_t child) {
  if (action == "read") return open(target, O_RDONLY) >= 0;
  if (action == "write") return open(target, O_WRONLY) >= 0;
  if (action == "delete") return unlink(target) == 0;
  if (action == "exec") return execl(target, target, nullptr) == 0;
  if (action == "fork") return fork() >= 0;
  if (action == "signal") return kill(child, SIGCONT) == 0;
#ifdef __linux__
  if (action == "trace") return ptrace(PTRACE_SEIZE, child, nullptr, nullptr) == 0;
#endif
  if (action == "unix") {
    const Result<UniqueFd> connected = ConnectUnix(target);
    errno = connected ? 0 : connected.error().system_code;
    return connected.has_value();
  }
  addrinfo* found = nullptr;
  errno = EHOSTUNREACH;
  return action == "connect" && getaddrinfo(target, "80", nullptr, &found) == 0 &&
         connect(socket(found->ai_family, SOCK_STREAM, 0), found->ai_addr, found->ai_addrlen) == 0;
}

int Probe(bool confined, std::string_view action, const char* target) {
  // Something to signal and trace. It ends with us.
  auto ends = MakeSocketPair().value();
  const pid_t child = fork();
  char byte = 0;
  if (child == 0) {
    ends.first.Reset();
    _exit(static_cast<int>(read(ends.second.get(), &byte, 1)));
  }
  if (child < 0 || (confined && !gateway::ConfineGateway())) return 125;
  if (!WriteAll(STDOUT_FILENO, "ready\n") || read(STDIN_FILENO, &byte, 1) < 0) return 125;
  if (Try(action, target, child)) return 0;
  std::perror(target);
  return 1;
}

}  // namespace
}  // namespace safehouse

int main(int argc, char** argv) {
  if (argc < 3) return 125;
  // Not exit: a leak checker cannot run under the confinement.
  _exit(safehouse::Probe(std::string_view(argv[1]) == "confined", argv[2], argv[3]));
}
