#pragma once

#include <vector>

#include "sandbox/launch/confine.h"

namespace safehouse {

// What holds wherever Seatbelt can be applied.
std::vector<GuaranteeStatus> SeatbeltGuarantees();

}  // namespace safehouse
