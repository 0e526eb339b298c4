#pragma once

#include <optional>

#include "lib/base/result.h"
#include "lib/base/strings.h"
#include "lib/base/unique_fd.h"
#include "safehouse/v1/inside.pb.h"

// What the stand-ins for git's programs and for gh have in common. They run inside the session, so
// nothing outside trusts them.
namespace safehouse {

class BrokerLink {
 public:
  // Nothing if the request is for the session's own programs.
  static Result<std::optional<BrokerLink>> Open(const v1::BrokerRequest& request);

  int socket() const { return socket_.get(); }
  bool is_over_http() const { return is_over_http_; }

  // Waits for the broker to end, and shows what its tools have said. Its failure comes before
  // `ours`.
  Result<> Finish(Result<> ours = {}) const;

 private:
  UniqueFd warden_;
  UniqueFd socket_;
  UniqueFd errors_;
  bool is_over_http_ = false;
};

// The folder of the links by which git calls us.
std::string StandInFolder();

// The program that a stand-in on PATH hides.
Result<std::string> FindRealProgram(std::string_view name);

// A name in the session's temporary folder.
std::string TemporaryPath(std::string_view name);

// The value that one of git's settings would have without the stand-ins.
std::string OwnGitSetting(const std::string& key);

// Returns only if it cannot.
Result<> BecomeProgram(const Strings& arguments);

Result<> StandInForSsh(const Strings& arguments);
Result<> StandInForCredentialHelper(const Strings& arguments);
Result<> StandInForGpg(const Strings& arguments);
Result<> StandInForSshKeygen(const Strings& arguments);
Result<> StandInForGh(Strings arguments);
// Plays `git-lfs-transfer` on the standard streams.
Result<> ServeLfsTransfer(const v1::BrokerRequest& request, bool uploads);

}  // namespace safehouse
