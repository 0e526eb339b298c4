#include "daemon/services.h"

namespace safehouse {

Result<> StartServices([[maybe_unused]] const DaemonContext& context) { return {}; }

}  // namespace safehouse
