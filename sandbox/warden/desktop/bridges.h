#pragma once

#include <string>

#include "safehouse/v1/inside.pb.h"
#include "sandbox/warden/session.h"
#include "sandbox/warden/watchdog.h"

namespace safehouse {

// The three things that a session may have the desktop do. Each needs its feature, or a yes.
struct Bridges {
  Result<> OpenUrl(const v1::InsideRequest::OpenUrl& open) const;
  // Fails unless the clipboard holds a PNG image.
  Result<std::string> PasteImage() const;
  Result<> CopyText(const std::string& text) const;

  Session& session;
  Watchdog& watchdog;
  const Questions::IsInterrupted& has_gone;
};

}  // namespace safehouse
