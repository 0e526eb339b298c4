#pragma once

#include "daemon/seatbelt_log/report.h"
#include "lib/policy/evaluator.h"
#include "safehouse/v1/events.pb.h"

namespace safehouse {

// The report as a record of the denial log, with its rule and fix.
v1::Denial ExplainReport(const SeatbeltReport& report, const Evaluator& evaluator);

}  // namespace safehouse
