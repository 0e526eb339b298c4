#pragma once

#include <cstdint>

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"

// TCP on 127.0.0.1.
namespace safehouse {

struct LoopbackListener {
  UniqueFd socket;  // close-on-exec
  uint16_t port = 0;
};

// Port 0 takes any that is free.
Result<LoopbackListener> ListenOnLoopback(uint16_t port = 0);

Result<UniqueFd> ConnectToLoopback(uint16_t port);
bool CanConnectToLoopback(uint16_t port);

}  // namespace safehouse
