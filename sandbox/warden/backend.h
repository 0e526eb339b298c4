#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sandbox/warden/network_service.h"
#include "sandbox/warden/session.h"

namespace safehouse {

using Descriptors = std::map<std::string, UniqueFd, std::less<>>;

// The half of the warden that knows the platform. The build picks linux/ or darwin/.
class Backend {
 public:
  // Gives up what the warden does not need.
  static Result<> DropPrivileges(const v1::Policy& policy);
  // Sets the name that `ps` and `killall` go by, where the arguments do not.
  static void NameProcess(const char* name);

  // `descriptors` came with the WardenSetup. The client is waiting, so this does little.
  static Result<std::unique_ptr<Backend>> Create(Session& session,
                                                 std::vector<UniqueFd> descriptors);
  virtual ~Backend() = default;

  // Takes what came with the WardenHandover.
  virtual void Attach(Descriptors descriptors) = 0;

  // Returns when the session's last process has ended and all that it did is recorded.
  virtual void Serve() = 0;

  // After Serve: how the command ended, as waitpid would say, if that can be known.
  virtual std::optional<int> WaitStatus() const = 0;

  // These three are called from other threads, after Attach.
  // Fails if the session cannot take `rule` while it runs.
  virtual Result<> CheckGrant(const v1::FileRule& rule) const = 0;
  // Does all that a checked rule needs before it joins the policy.
  virtual Result<> PrepareGrant(const v1::FileRule& /*rule*/) { return {}; }
  // The rule has left the policy again.
  virtual void EndGrant(const v1::FileRule& /*rule*/) {}

  NetworkService& network() { return network_; }

 private:
  NetworkService network_;
};

// With all that has joined it since the launch.
inline v1::Policy CurrentPolicy(const Session& session, Backend& backend) {
  v1::Policy policy = session.policy();
  session.WithEvaluator([&](const Evaluator& evaluator) {
    for (auto at = evaluator.rules().begin() + policy.files_size(); at != evaluator.rules().end();
         ++at) {
      *policy.add_files() = **at;
    }
  });
  policy.mutable_network()->mutable_hosts()->MergeFrom(backend.network().GrantedHosts());
  return policy;
}

}  // namespace safehouse
