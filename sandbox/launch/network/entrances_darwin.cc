#include "sandbox/launch/network/entrances.h"

namespace safehouse {

Result<std::vector<UniqueFd>> PrepareNamespace() { return Fail("macOS has no network namespaces"); }

}  // namespace safehouse
