#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/unix_socket.h"
#include "safehouse/v1/gateway.pb.h"
#include "safehouse/v1/policy.pb.h"
#include "sandbox/warden/session.h"

namespace safehouse {

// Runs a session's gateway, and passes on what it reports. Loading the gateway takes longer than a
// whole launch, so it starts only once it is wanted or the session has lasted a moment.
class NetworkService {
 public:
  // `client` brings the configuration. Only for a session that is to have a gateway.
  void Start(UniqueFd client, Session& session);

  // Ends the gateway, and records its last traffic.
  void Stop();

  // Once a grant is recorded it holds, even if the gateway is slow to say so.
  Result<> Grant(const v1::HostRule& rule);

  google::protobuf::RepeatedPtrField<v1::HostRule> GrantedHosts();

  // From any thread. Given `is_interrupted`, it waits until the gateway has judged the attempt, and
  // perhaps asked the person. False if that wait was interrupted.
  bool Observe(v1::ObservedConnect attempt, const Questions::IsInterrupted& is_interrupted);

 private:
  void Run(UniqueFd client);
  bool AwaitDemand(const Frame& setup);
  Result<pid_t> StartGateway(const Frame& setup);
  void ReadReports(UniqueFd client);
  void Hold(const v1::HeldConnection& held);
  void Release(const v1::HeldConnection& held, bool may_go_on);
  void Send(const v1::GatewayCommand& command);

  Session* session_ = nullptr;
  std::atomic<int> held_connections_ = 0;
  UniqueFd gateway_;
  UniqueFd gateway_end_;
  UniqueFd wake_;
  UniqueFd wake_end_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::string> waiting_;  // commands for a gateway that has not started
  google::protobuf::RepeatedPtrField<v1::HostRule> granted_;
  int unanswered_grants_ = 0;
  uint64_t latest_attempt_ = 0;
  std::set<uint64_t> unjudged_attempts_;
  bool started_ = false;
  bool stopping_ = false;
  bool over_ = false;
  std::thread thread_;
};

}  // namespace safehouse
