#include "sandbox/gateway/io/relay.h"

namespace safehouse::gateway {

// macOS has no splice.
Task<Moved> MoveInKernel(Stream& /*from*/, Stream& /*to*/) { co_return Moved::kUnavailable; }

}  // namespace safehouse::gateway
