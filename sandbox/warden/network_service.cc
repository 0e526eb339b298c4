#include "sandbox/warden/network_service.h"

#include <poll.h>
#include <sys/socket.h>

#include "lib/base/process.h"
#include "lib/ipc/locations.h"
#include "lib/policy/host_rules.h"
#include "sandbox/warden/asking/proposals.h"

namespace safehouse {
namespace {

// After this long it starts unasked, to watch for servers inside.
constexpr int kGatewayDelayMillis = 200;
constexpr size_t kMaxWaitingCommands = 1024;
constexpr int kMaxHeldConnections = 64;
// Less than `safehouse allow` waits for us.
constexpr std::chrono::seconds kGatewayPatience{5};

// None of the user's variables: a library path could lead into the project.
Environment GatewayEnvironment() {
  Environment environment = CurrentEnvironment();
  std::erase_if(environment, [](const auto& entry) {
    return entry.first != "ASAN_OPTIONS" && entry.first != "UBSAN_OPTIONS" &&
           entry.first != "TSAN_OPTIONS";
  });
  return environment;
}

v1::Event GatewayLost(const std::string& why) {
  v1::Event event;
  v1::Denial& denial = *event.mutable_denial();
  denial.set_operation(v1::OPERATION_CONNECT);
  denial.set_action("tunnel");
  denial.set_target("the network");
  denial.set_count(1);
  denial.set_rule(Cat("the session's gateway is not running: ", why));
  denial.set_fix("start the session again");
  return event;
}

}  // namespace

void NetworkService::Start(UniqueFd client, Session& session) {
  session_ = &session;
  auto gateway = MakeSocketPair();
  auto wake = MakeSocketPair();
  over_ = !gateway || !wake;
  if (over_) return;
  std::tie(gateway_, gateway_end_) = std::move(*gateway);
  std::tie(wake_, wake_end_) = std::move(*wake);
  thread_ = std::thread(&NetworkService::Run, this, std::move(client));
}

void NetworkService::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    wake_end_.Reset();
    if (started_) shutdown(gateway_.get(), SHUT_WR);
  }
  if (thread_.joinable()) thread_.join();
}

void NetworkService::Run(UniqueFd client) {
  Result<Frame> setup = ReceiveFrame(client.get());
  if (setup && AwaitDemand(*setup)) {
    const Result<pid_t> gateway = StartGateway(*setup);
    // With the gateway gone, connections must be refused, not left waiting on our copies.
    setup = Frame();
    if (gateway) ReadReports(std::move(client));
    const std::string why =
        gateway ? Cat("it ended with status ", WaitForExit(*gateway)) : gateway.error().cause;
    const std::lock_guard lock(mutex_);
    over_ = true;
    if (!stopping_) session_->recorder().Record(GatewayLost(why));
  }
  const std::lock_guard lock(mutex_);
  over_ = true;
  changed_.notify_all();
}

bool NetworkService::AwaitDemand(const Frame& setup) {
  v1::GatewayConfig config;
  if (!config.ParseFromString(setup.bytes) || setup.descriptors.empty()) return false;
  std::vector<pollfd> waits{{wake_.get(), POLLIN, 0}, {setup.descriptors[0].get(), POLLIN, 0}};
  if (config.own_namespace()) waits.push_back({setup.descriptors.at(1).get(), POLLIN, 0});
  poll(waits.data(), static_cast<nfds_t>(waits.size()),
       config.start_at_once() ? 0 : kGatewayDelayMillis);
  const std::lock_guard lock(mutex_);
  return !stopping_ || !waiting_.empty();
}

Result<pid_t> NetworkService::StartGateway(const Frame& setup) {
  const std::string program = TRY(FindOwnProgram("safehouse-gateway"));
  const pid_t gateway = TRY(StartProcess({.arguments = {program},
                                          .environment = GatewayEnvironment(),
                                          .directory = "/",
                                          .descriptors = {-1, -1, -1, gateway_end_.get()}}));
  gateway_end_.Reset();
  std::vector<int> descriptors;
  descriptors.reserve(setup.descriptors.size());
  for (const UniqueFd& fd : setup.descriptors) descriptors.push_back(fd.get());
  // Only macOS needs the receipt. Nothing is delayed by it here, so Linux runs the same steps.
  TRY(SendFrameAndAwaitReceipt(gateway_.get(), setup.bytes, descriptors));
  const std::lock_guard lock(mutex_);
  for (const std::string& command : waiting_) TRY(SendFrame(gateway_.get(), command));
  started_ = true;
  if (stopping_) shutdown(gateway_.get(), SHUT_WR);
  return gateway;
}

void NetworkService::ReadReports(UniqueFd client) {
  while (const auto frame = ReceiveFrame(gateway_.get())) {
    v1::GatewayReport report;
    if (!report.ParseFromString(frame->bytes)) continue;
    if (report.has_event()) {
      // A gateway that was taken over must not forge a grant or a session's end.
      if (report.event().has_denial() || report.event().has_traffic())
        session_->recorder().Record(report.event());
      if (report.event().has_brokered()) session_->recorder().RecordDetail(report.event());
    } else if (report.has_held()) {
      Hold(report.held());
    } else if (report.has_judged()) {
      const std::lock_guard lock(mutex_);
      unjudged_attempts_.erase(report.judged());
      changed_.notify_all();
    } else if (client) {
      // The first answer is to the configuration. The client may not have waited for it.
      const bool heard = SendFrame(client.get(), report.answer().SerializeAsString()).has_value();
      if (!heard && !report.answer().error().empty())
        session_->recorder().Record(GatewayLost(report.answer().error()));
      client.Reset();
    } else {
      const std::lock_guard lock(mutex_);
      --unanswered_grants_;
      changed_.notify_all();
    }
  }
}

void NetworkService::Hold(const v1::HeldConnection& held) {
  const bool may_hold = session_->questions().MayHold() && held_connections_ < kMaxHeldConnections;
  if (!may_hold || held.is_lookup()) return Release(held, may_hold);
  const auto wanted = ProposeForHost(session_->policy(), held.denial());
  if (!wanted) return Release(held, false);
  ++held_connections_;
  try {
    std::thread([this, held, wanted] {
      Release(held, session_->questions().Hold(*wanted, [] { return false; }).has_value());
      --held_connections_;
    }).detach();
  } catch (const std::system_error&) {
    --held_connections_;
    Release(held, false);
  }
}

void NetworkService::Release(const v1::HeldConnection& held, bool may_go_on) {
  if (held.has_denial() && (!may_go_on || held.is_lookup())) {
    // A lookup that goes on may never lead to a connection, and the name belongs on record.
    v1::Denial denial = held.denial();
    denial.set_quiet(may_go_on);
    session_->recorder().RecordDenial(std::move(denial));
  }
  v1::GatewayCommand command;
  command.mutable_release()->set_id(held.id());
  command.mutable_release()->set_may_go_on(may_go_on);
  const std::lock_guard lock(mutex_);
  Send(command);
}

// With the mutex held.
void NetworkService::Send(const v1::GatewayCommand& command) {
  if (over_) return;
  if (started_) {
    std::ignore = SendFrame(gateway_.get(), command.SerializeAsString());
  } else if (command.has_grant() || command.connect().id() != 0 ||
             waiting_.size() < kMaxWaitingCommands) {
    waiting_.push_back(command.SerializeAsString());
    wake_end_.Reset();
  }
}

Result<> NetworkService::Grant(const v1::HostRule& rule) {
  if (session_ == nullptr) {
    return Fail("this session has no allowlist to add to", "run it with --net allowlist");
  }
  TRY(CheckHostGrant(session_->policy().network(), rule, session_->policy().home()));
  std::unique_lock lock(mutex_);
  if (over_) return Fail("the session's gateway is not running", "start the session again");
  v1::Event event;
  *event.mutable_rule()->mutable_host() = rule;
  event.mutable_rule()->set_granted_by_user(true);
  session_->recorder().Record(std::move(event));
  v1::GatewayCommand command;
  *command.mutable_grant() = rule;
  Send(command);
  *granted_.Add() = rule;
  ++unanswered_grants_;
  changed_.wait_for(lock, kGatewayPatience, [&] { return over_ || unanswered_grants_ == 0; });
  return {};
}

google::protobuf::RepeatedPtrField<v1::HostRule> NetworkService::GrantedHosts() {
  const std::lock_guard lock(mutex_);
  return granted_;
}

bool NetworkService::Observe(v1::ObservedConnect attempt,
                             const Questions::IsInterrupted& is_interrupted) {
  v1::GatewayCommand command;
  *command.mutable_connect() = std::move(attempt);
  std::unique_lock lock(mutex_);
  const bool waits = is_interrupted && unjudged_attempts_.size() < size_t{kMaxHeldConnections};
  const uint64_t id = waits ? *unjudged_attempts_.insert(++latest_attempt_).first : 0;
  command.mutable_connect()->set_id(id);
  Send(command);
  const auto is_judged = [&] { return over_ || !unjudged_attempts_.contains(id); };
  while (!changed_.wait_for(lock, std::chrono::milliseconds(50), is_judged) && !is_interrupted()) {
  }
  return unjudged_attempts_.erase(id) == 0 || over_;
}

}  // namespace safehouse
