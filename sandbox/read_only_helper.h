#pragma once

#include "lib/base/process.h"

namespace safehouse {

// Runs a program whose input a session could have written, such as git in a project. It can read
// the system's programs and libraries and the paths in `readable`, and nothing else: it cannot
// write, connect or signal. Fails where the kernel cannot enforce that.
Result<ProcessOutput> RunReadOnly(ProcessSpec spec, const Strings& readable,
                                  const CaptureOptions& options);

}  // namespace safehouse
