#pragma once

#include "lib/base/process.h"
#include "safehouse/v1/broker.pb.h"
#include "sandbox/guard/git_config.h"
#include "sandbox/warden/session.h"

namespace safehouse {

// Git as the user has set it up for this project, less all that a session could have written.
class UsersGit {
 public:
  static Result<UsersGit> Read(const Session& session);

  // Where the approved remote that `wanted` names is reached; empty if it names none.
  std::string FindRemote(const std::string& wanted, bool is_for_push) const;

  void AddSettings(v1::BrokerJob& job) const;
  // How to run one of our brokers, so that the git which it runs has these settings alone. A login
  // in `url` goes in its variables, and so in no program's arguments.
  ProcessSpec BrokerSpec(const std::string& program, const std::string& url) const;

 private:
  UsersGit(const Session& session, GitConfig settings)
      : session_(session), settings_(std::move(settings)) {}

  const Session& session_;
  GitConfig settings_;
};

}  // namespace safehouse
