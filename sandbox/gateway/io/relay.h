#pragma once

#include "sandbox/gateway/io/stream.h"

namespace safehouse::gateway {

// Copies each way, what was already read included, until both directions end or one fails.
Task<> Relay(Stream& client, Stream& server);

enum class Moved { kSome, kUnavailable, kFailed };

// Waits for bytes on `from` and moves them to `to` inside the kernel. kUnavailable leaves them, or
// the stream's end, to an ordinary read. Both streams are plain.
Task<Moved> MoveInKernel(Stream& from, Stream& to);

}  // namespace safehouse::gateway
