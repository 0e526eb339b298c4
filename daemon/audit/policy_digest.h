#pragma once

#include <memory>
#include <string>

#include "lib/base/result.h"

namespace safehouse {

// A session's policy as the database keeps it.
struct DigestedPolicy {
  std::string encoded;  // as it came
  std::string canonical;
  std::string sha256;  // of `canonical`, in hex
};

// Fails with EBADMSG if `encoded` is no policy. It remembers the latest, since one launch after
// another has the same policy, and reading it is most of the cost of storing a session.
Result<std::shared_ptr<const DigestedPolicy>> DigestPolicy(std::string encoded);

}  // namespace safehouse
