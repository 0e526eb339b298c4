#include "client/network/entrances.h"

namespace safehouse {

Result<std::vector<UniqueFd>> PrepareNamespace() { return Fail("macOS has no network namespaces"); }

}  // namespace safehouse
