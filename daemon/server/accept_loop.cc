
#include <asio/io_context.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>

#include "daemon/server/instance.h"
#include "daemon/server/log.h"
#include "lib/base/heap.h"
#include "lib/base/platform.h"
#include "lib/base/strings.h"

namespace safehouse {
namespace {

class AcceptLoop {
 public:
  AcceptLoop(UniqueFd listener, RpcServer& server, const DaemonInstance& instance)
      : server_(server), instance_(instance), acceptor_(io_, Protocol(), listener.Release()) {}

  std::string Run(const std::function<void()>& ready) {
    signals_.async_wait([this](std::error_code, int number) { Stop(Cat("signal ", number)); });
    Accept();
    KeepHouse();
    ready();
    io_.run();
    // Racing clients each send SIGTERM, and the second must not cut the shutdown short.
    static asio::io_context unrun;
    static const asio::signal_set absorbed(unrun, SIGTERM);
    return reason_;
  }

 private:
  using Protocol = asio::local::stream_protocol;

  void Accept() {
    acceptor_.async_accept([this](std::error_code error, Protocol::socket socket) {
      if (!error) {
        Admit(UniqueFd(socket.release()));
        return Accept();
      }
      // Out of descriptors, most likely: trying again at once would spin.
      LogError({Cat("cannot accept a connection: ", error.message())});
      pause_.expires_after(std::chrono::milliseconds(200));
      pause_.async_wait([this](std::error_code) { Accept(); });
    });
  }

  void Admit(UniqueFd connection) {
    fcntl(connection.get(), F_SETFD, FD_CLOEXEC);
    const Result<uid_t> peer = PeerUser(connection.get());
    if (!peer) return LogError(peer.error());
    if (*peer != geteuid()) return LogError({Cat("refused a connection from uid ", *peer)});
    server_.Adopt(std::move(connection));
  }

  void KeepHouse() {
    if (!instance_.IsReachable()) return Stop("its state directory, lock or socket was removed");
    ReleaseFreeHeap();
    housekeeping_.expires_after(std::chrono::seconds(2));
    housekeeping_.async_wait([this](std::error_code) { KeepHouse(); });
  }

  void Stop(std::string reason) {
    reason_ = std::move(reason);
    io_.stop();
  }

  RpcServer& server_;
  const DaemonInstance& instance_;
  asio::io_context io_{1};
  Protocol::acceptor acceptor_;
  asio::signal_set signals_{io_, SIGTERM, SIGINT, SIGHUP};
  asio::steady_timer pause_{io_};
  asio::steady_timer housekeeping_{io_};
  std::string reason_;
};

}  // namespace

std::string AcceptUntilStopped(UniqueFd listener, RpcServer& server, const DaemonInstance& instance,
                               const std::function<void()>& ready) {
  return AcceptLoop(std::move(listener), server, instance).Run(ready);
}

}  // namespace safehouse
