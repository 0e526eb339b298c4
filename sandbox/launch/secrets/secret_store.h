#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"
#include "lib/ipc/locations.h"
#include "lib/policy/evaluator.h"
#include "safehouse/v1/gateway.pb.h"

namespace safehouse {

// `typed` as a header can carry it: one line, without the space or byte-order mark around it.
Result<std::string> CleanSecretValue(std::string_view typed);

// Puts `value` in the keyring, masked by a random pad that only `secret` holds. A session that is
// granted the keyring, as some agents need, still learns nothing.
Result<> KeepInKeyring(std::string_view value, v1::StoredSecret& secret);

// From wherever `secret` says. A command is refused if it names a file that a session may have
// written.
Result<std::string> FetchSecretValue(const v1::StoredSecret& secret, const Evaluator& policy,
                                     std::string_view state_directory);

// The binding of `name` among the teams', or null. That of `preferred` comes first.
const v1::TeamSecret* FindTeamSecret(
    const google::protobuf::RepeatedPtrField<v1::TeamSecret>& offered, std::string_view name,
    std::string_view preferred);

// True if the team's binding may be used with the stored value, with no further approval.
bool FollowsTeam(const v1::StoredSecret& stored, const v1::TeamSecret& offered);

// One owner-only file a secret, in the state directory, which no session can read.
class SecretStore {
 public:
  explicit SecretStore(const Locations& locations);

  Strings Names() const;
  Result<v1::StoredSecret> Load(const std::string& name) const;
  // Replaces one of the same name.
  Result<> Save(const v1::StoredSecret& secret) const;
  Result<> Remove(const std::string& name) const;

 private:
  std::string directory_;
};

}  // namespace safehouse
