#pragma once

#include <grpcpp/impl/service_type.h>
#include <grpcpp/server.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/sync_stream.h>

#include <condition_variable>
#include <functional>
#include <mutex>

#include "lib/base/result.h"
#include "lib/base/strings.h"
#include "lib/base/unique_fd.h"

namespace safehouse {

// Serves gRPC, with reflection, on connections that someone else accepts.
class RpcServer {
 public:
  // What a call must carry. A caller that names no build, such as grpcurl, may use any.
  struct Admission {
    std::string token;
    std::string build;
    bool socket_activated = false;
  };

  explicit RpcServer(Admission required) : admission(std::move(required)) {}

  // Makes a Service that lasts as the server does. Comes before Start.
  template <typename Service, typename... Arguments>
  void Add(Arguments&&... arguments) {
    services_.push_back(std::make_unique<Service>(std::forward<Arguments>(arguments)...));
    names_.emplace_back(Service::Name());
  }
  bool Serves(const std::string& service) const { return Contains(names_, service); }

  Result<> Start();
  void Adopt(UniqueFd connection);
  // Ends the waiting streams, and gives other calls a second to finish.
  void Stop();

  // Runs `work` if the call is admitted, and turns its outcome into the call's status.
  grpc::Status Serve(grpc::ServerContext& call, const std::function<Result<>()>& work) const;

  void WakeStreams();
  // Returns once WakeStreams has been called more than `seen` times, and updates `seen`. Fails
  // once the caller has gone or the daemon is stopping. With `only_briefly` it returns after a
  // quarter of a second in any case.
  Result<> AwaitWake(const grpc::ServerContext& call, uint64_t& seen, bool only_briefly = false);

  const Admission admission;

 private:
  Result<> Admit(grpc::ServerContext& call) const;

  std::vector<std::unique_ptr<grpc::Service>> services_;
  Strings names_;
  std::unique_ptr<grpc::Server> server_;
  std::mutex mutex_;  // guards what follows
  std::condition_variable changed_;
  uint64_t wakes_ = 0;
  bool stopping_ = false;
};

}  // namespace safehouse
