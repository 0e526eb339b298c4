#pragma once

#include <functional>

#include "sandbox/resolve/resolved_policy.h"

namespace safehouse {

using CompileStep = std::function<Result<CompiledPolicy>(LaunchOptions&)>;

// Some options are known only from a compiled policy: the `[run]` defaults, and the folders that an
// agent's own command line names. This adds them to `options`, and compiles again if they change
// the request. The last call of `compile` is for `options` as they end up.
Result<CompiledPolicy> CompileWithDefaults(LaunchOptions& options, const CompileStep& compile);

// The file with which `mcp wrap` starts a server; empty for any other launch.
std::string McpServersPolicy(const LaunchOptions& options);

}  // namespace safehouse
