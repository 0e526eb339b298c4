#pragma once

#include "lib/policy/sbpl/statement.h"
#include "sandbox/darwin/seatbelt/file_rules.h"

namespace safehouse::seatbelt {

// Policy.seatbelt_passthrough, with each allow narrowed so that it reopens no file deny, and left
// out if it would get round [commands] or the network mode.
Result<Statements> PassthroughStatements(const v1::Policy& policy, FileRules& files);

}  // namespace safehouse::seatbelt
