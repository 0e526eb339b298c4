#pragma once

#include <vector>

#include "client/confine/confine.h"

namespace safehouse {

// What holds wherever Seatbelt can be applied.
std::vector<GuaranteeStatus> SeatbeltGuarantees();

}  // namespace safehouse
