#include "sandbox/resolve/options/run_defaults.h"

namespace safehouse {

Result<CompiledPolicy> CompileWithDefaults(LaunchOptions& options, const CompileStep& compile) {
  return compile(options);
}

}  // namespace safehouse
