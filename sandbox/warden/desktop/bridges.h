#pragma once

#include <string>

#include "lib/policy/features.h"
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

// Asks the person, unless a team forbids `feature`. A refusal goes on record.
Result<> ObtainFeature(const Bridges& bridges, Feature feature, v1::AccessRequest wanted,
                       std::string_view action);

}  // namespace safehouse
