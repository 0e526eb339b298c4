#include "daemon/audit/policy_digest.h"

#include <mutex>

#include "lib/base/sha256.h"
#include "lib/base/strings.h"
#include "lib/ipc/canonical.h"
#include "safehouse/v1/policy.pb.h"

namespace safehouse {

Result<std::shared_ptr<const DigestedPolicy>> DigestPolicy(std::string encoded) {
  constexpr size_t kMaxRememberedBytes = 1 << 19;
  static std::mutex mutex;
  static auto& latest = *new std::shared_ptr<const DigestedPolicy>;
  const std::lock_guard lock(mutex);
  if (latest && latest->encoded == encoded) return latest;

  v1::Policy policy;
  if (!policy.ParseFromString(encoded)) return FailWithCode(EBADMSG, "cannot read a policy");
  const auto digested = std::make_shared<DigestedPolicy>();
  digested->encoded = std::move(encoded);
  digested->canonical = CanonicalBytes(policy);
  digested->sha256 = Sha256Hex(digested->canonical);
  if (digested->encoded.size() <= kMaxRememberedBytes) latest = digested;
  return digested;
}

}  // namespace safehouse
