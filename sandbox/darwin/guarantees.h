#pragma once

#include "sandbox/launch/confine.h"

namespace safehouse {

// What holds wherever Seatbelt can be applied.
Guarantees SeatbeltGuarantees();

}  // namespace safehouse
