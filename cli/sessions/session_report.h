#pragma once

#include <string>

#include "lib/base/json.h"
#include "safehouse/v1/sessions.pb.h"

namespace safehouse {

JsonObject SessionToJson(const v1::SessionSummary& summary);
JsonObject SessionDetailsToJson(const v1::SessionDetails& details, const v1::DenialBatch& denials);

// Without `everything`, leaves out the built-in rules.
std::string FormatSessionDetails(const v1::SessionDetails& details, const v1::DenialBatch& denials,
                                 bool everything);

// Printable, and as a shell would read it.
std::string CommandLineOf(const v1::SessionSummary& summary);

}  // namespace safehouse
