#include "daemon/server/accept_loop.h"

#include <asio/io_context.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>

#include "daemon/server/log.h"
#include "daemon/server/memory.h"
#include "daemon/server/removal_watch.h"
#include "lib/base/peer.h"
#include "lib/base/strings.h"

namespace safehouse {
namespace {

// Long enough that commands in a row find the server up.
constexpr std::chrono::seconds kQuietBeforeRest{2};

class AcceptLoop {
 public:
  AcceptLoop(UniqueFd listener, RpcServer& server, const DaemonInstance& instance)
      : server_(server), instance_(instance), acceptor_(io_, Protocol(), listener.Release()) {}

  std::string Run(const std::string& state_directory, const std::function<void()>& ready) {
    signals_.async_wait([this](std::error_code, int number) { Stop(Cat("signal ", number)); });
    if (Result<RemovalWatch> watch = RemovalWatch::Open(state_directory)) {
      watch_ = std::move(*watch);
      removals_.assign(fcntl(watch_.descriptor(), F_DUPFD_CLOEXEC, 0));
      CheckReachable();
    } else {
      LogError(watch.error());  // editors often use up the watches, and serving matters more
    }
    Accept();
    RestWhenQuiet();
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
    if (const Result<> adopted = server_.Adopt(std::move(connection)); !adopted) {
      LogError(adopted.error());
    }
    RestWhenQuiet();
  }

  // On the thread that accepts, so a client that connects meanwhile only waits in the backlog.
  void RestWhenQuiet() {
    quiet_.expires_after(kQuietBeforeRest);
    quiet_.async_wait([this](std::error_code superseded) {
      if (superseded) return;
      if (!server_.RestIfUnused()) return RestWhenQuiet();
      ReleaseFreeMemory();
    });
  }

  void CheckReachable() {
    watch_.Drain();
    if (!instance_.IsReachable()) return Stop("its state directory, lock or socket was removed");
    removals_.async_wait(asio::posix::stream_descriptor::wait_read, [this](std::error_code error) {
      if (!error) CheckReachable();
    });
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
  asio::steady_timer quiet_{io_};
  RemovalWatch watch_;
  asio::posix::stream_descriptor removals_{io_};
  std::string reason_;
};

}  // namespace

std::string AcceptUntilStopped(UniqueFd listener, RpcServer& server, const DaemonInstance& instance,
                               const std::string& state_directory,
                               const std::function<void()>& ready) {
  return AcceptLoop(std::move(listener), server, instance).Run(state_directory, ready);
}

}  // namespace safehouse
