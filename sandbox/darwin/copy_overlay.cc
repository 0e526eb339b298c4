#include "sandbox/launch/copy_overlay.h"

namespace safehouse {

bool CanRunOnCopy() { return true; }

bool OverlayWorksIn(const std::string& /*folder*/) { return false; }

Result<> EnterOverlay(const v1::CopyResponse& /*copy*/) { return Fail("macOS has no overlays"); }

}  // namespace safehouse
