// A session's only way to the network. Its warden starts it with a socket as descriptor 3, and it
// exits when that socket closes.
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "lib/base/files.h"
#include "lib/base/process.h"
#include "lib/base/unix_socket.h"
#include "sandbox/gateway/confinement.h"
#include "sandbox/gateway/entrances.h"
#include "sandbox/gateway/inside.h"
#include "sandbox/gateway/io/sockets.h"
#include "sandbox/gateway/stdio_tunnel.h"

namespace safehouse::gateway {
namespace {

constexpr int kWardenSocket = 3;
// Attempts waiting to be judged. More go unrecorded; the kernel has refused them all the same.
constexpr int kMaxBacklog = 16384;
constexpr Millis kTrafficReportInterval{2000};

void SetLimits() {
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  RaiseDescriptorLimit(32768);
}

class Gateway {
 public:
  explicit Gateway(v1::GatewayConfig config) : session_(std::move(config), kWardenSocket) {}

  [[noreturn]] void Run(std::vector<UniqueFd> descriptors) {
    const Result<> started = Start(descriptors);
    descriptors.clear();
    session_.Answer(started);
    if (!started) _exit(1);
    Spawn(ReportTrafficPeriodically());
    std::thread([this] { ReadCommands(); }).detach();
    Loop().run();
    std::abort();
  }

 private:
  Result<> Start(std::vector<UniqueFd>& descriptors) {
    const bool own_namespace = session_.config().own_namespace();
    const bool brokers = !session_.config().secrets().empty();
    if (descriptors.size() != (own_namespace ? 3U : 1U) + (brokers ? 1U : 0U) ||
        session_.config().token().empty()) {
      return Fail("the gateway's configuration is incomplete", "reinstall Safehouse");
    }
    if (own_namespace) {
      inside_ = TRY(Inside::Enter(session_, std::move(descriptors[1]), std::move(descriptors[2])));
    }
    if (brokers) TRY(session_.StartBroker(descriptors.back().get()));
    Spawn(AcceptConnections(Descriptor(std::move(descriptors[0])),
                            inside_ ? inside_->sockets() : SocketTable::OfMachine(),
                            [this](Stream& client) { return ServeProxyClient(session_, client); }));
    // No task has run yet, so no traffic has been read.
    return ConfineGateway();
  }

  // On a thread of its own, so that the warden never waits for us while we wait for it.
  void ReadCommands() {
    while (const auto frame = ReceiveFrame(kWardenSocket)) {
      v1::GatewayCommand command;
      if (!command.ParseFromString(frame->bytes)) break;
      if (command.has_connect() && command.connect().id() == 0 && backlog_ > kMaxBacklog) continue;
      ++backlog_;
      asio::post(Loop(), [this, command] { Obey(command); });
    }
    asio::post(Loop(), [this] {
      session_.ReportTraffic();
      _exit(0);
    });
  }

  void Obey(const v1::GatewayCommand& command) {
    --backlog_;
    if (command.has_connect() && inside_) inside_->Judge(command.connect());
    if (command.has_release()) session_.Release(command.release());
    if (!command.has_grant()) return;
    session_.Grant(command.grant());
    if (inside_) inside_->FollowPolicy();
    session_.Answer({});
  }

  Task<> ReportTrafficPeriodically() {
    for (;;) {
      co_await Sleep(kTrafficReportInterval);
      session_.ReportTraffic();
    }
  }

  Session session_;
  std::unique_ptr<Inside> inside_;
  std::atomic<int> backlog_ = 0;
};

int Main(const Strings& arguments) {
  signal(SIGPIPE, SIG_IGN);
  if (arguments.size() == 3 && arguments[0] == "tunnel") RunStdioTunnel(arguments[1], arguments[2]);
  RefuseDebuggers();
  SetLimits();
  auto frame = ReceiveFrame(kWardenSocket);
  v1::GatewayConfig config;
  if (!arguments.empty() || !frame || !config.ParseFromString(frame->bytes)) {
    std::ignore = WriteAll(STDERR_FILENO, "safehouse-gateway is started by `safehouse run`\n");
    return 2;
  }
  Gateway(std::move(config)).Run(std::move(frame->descriptors));
}

}  // namespace
}  // namespace safehouse::gateway

int main(int argc, char** argv) { return safehouse::gateway::Main({argv + 1, argv + argc}); }
