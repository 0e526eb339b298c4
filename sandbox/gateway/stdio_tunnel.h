#pragma once

#include <string_view>

namespace safehouse::gateway {

// Runs inside a session as ssh's ProxyCommand: joins standard input and output to HOST and PORT
// through the proxy that SAFEHOUSE_PROXY names, and exits when the server closes.
[[noreturn]] void RunStdioTunnel(std::string_view host, std::string_view port);

}  // namespace safehouse::gateway
