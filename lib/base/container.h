#pragma once

#include "lib/base/files.h"
#include "lib/base/process.h"

namespace safehouse {

// By the marks that Docker, Podman and systemd leave. Only advice rests on it.
inline bool IsInContainer() {
  return FileType("/.dockerenv") != 0 || FileType("/run/.containerenv") != 0 ||
         !GetVariable("container").empty();
}

}  // namespace safehouse
