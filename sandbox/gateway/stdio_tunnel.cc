#include "sandbox/gateway/stdio_tunnel.h"

#include <fcntl.h>

#include <thread>

#include "lib/base/files.h"
#include "lib/base/process.h"
#include "lib/base/quoting.h"
#include "sandbox/gateway/dialer.h"
#include "sandbox/gateway/io/sockets.h"

namespace safehouse::gateway {
namespace {

constexpr Millis kTunnelSetupLimit{60000};

[[noreturn]] void ExitWith(const Error& error) {
  std::ignore = WriteAll(STDERR_FILENO, Cat("safehouse: ", Printable(error.cause), "\n"));
  _exit(1);
}

// Blocking, because the standard descriptors are shared with a parent that expects them so.
void CopyUntilEnd(int from, int to) {
  std::string buffer(size_t{64} * 1024, '\0');
  for (ssize_t count = 0; (count = read(from, buffer.data(), buffer.size())) > 0;) {
    if (!WriteAll(to, std::string_view(buffer).substr(0, static_cast<size_t>(count)))) return;
  }
}

[[noreturn]] void JoinToStdio(const Stream& proxy) {
  const int socket = proxy.fd();
  fcntl(socket, F_SETFL, 0);
  std::thread([socket] {
    CopyUntilEnd(STDIN_FILENO, socket);
    shutdown(socket, SHUT_WR);
  }).detach();
  if (WriteAll(STDOUT_FILENO, proxy.input)) CopyUntilEnd(socket, STDOUT_FILENO);
  _exit(0);
}

Task<> OpenStdioTunnel(Endpoint target) {
  const std::string url = GetVariable("SAFEHOUSE_PROXY");
  const auto listener = ParseServerUrl(url);
  if (!listener) ExitWith({"SAFEHOUSE_PROXY does not name this session's proxy", ""});
  const size_t start = url.find("//") + 2;
  const std::string login = Contains(url, '@') ? url.substr(start, url.find('@') - start) : "";
  const SocketAddress address(asio::ip::address_v4::loopback(), listener->port);
  const auto proxy = co_await Connect(NewTcpSocket(address), address, kTunnelSetupLimit);
  if (!proxy) ExitWith({Cat("cannot reach the session's proxy: ", proxy.error().cause), ""});
  (*proxy)->SetDeadline(kTunnelSetupLimit);
  const Result<> opened = co_await RequestTunnel(**proxy, target, login);
  if (!opened) ExitWith(opened.error());
  JoinToStdio(**proxy);
}

}  // namespace

void RunStdioTunnel(std::string_view host, std::string_view port) {
  const auto target =
      ParseEndpoint(Contains(host, ':') ? Cat("[", host, "]:", port) : Cat(host, ":", port));
  if (!target) ExitWith(target.error());
  Spawn(OpenStdioTunnel(*target));
  Loop().run();
  std::abort();
}

}  // namespace safehouse::gateway
