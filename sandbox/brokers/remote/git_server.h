#pragma once

#include <functional>
#include <memory>

#include "sandbox/brokers/job/job.h"

namespace safehouse::broker {

// The approved remote, reached as the user would reach it.
class GitServer {
 public:
  using Sink = std::function<bool(std::string_view)>;

  GitServer() = default;
  GitServer(const GitServer&) = delete;
  GitServer& operator=(const GitServer&) = delete;
  virtual ~GitServer() = default;

  // Serves the session's whole conversation with `git-upload-pack`, which changes nothing.
  virtual Result<> Fetch() = 0;

  // Returns what `git-receive-pack` says first.
  virtual Result<std::string> BeginPush() = 0;
  // Sends `commands`, and then all that `pack` has, unless that is -1.
  virtual Result<> FinishPush(const std::string& commands, int pack, const Sink& answer) = 0;
};

Result<std::unique_ptr<GitServer>> ReachOverSsh(const v1::BrokerJob& job);
Result<std::unique_ptr<GitServer>> ReachOverHttp(const v1::BrokerJob& job);

Result<> ServePush(const v1::BrokerJob& job, GitServer& server);
Result<> ServeLfs(const v1::BrokerJob& job);
Result<> ServeGitHub(const v1::BrokerJob& job);

}  // namespace safehouse::broker
