#pragma once

#include <functional>

#include "lib/policy/sbpl/statement.h"
#include "safehouse/v1/policy.pb.h"

namespace safehouse::seatbelt {

// Seatbelt judges by name, so renaming a directory would carry its contents out of a deny, and a
// link put in place of a granted directory would redirect the next session's grant. These denies
// hold such names still. `may_be_written` spares those that nothing could change anyway.
Statements RenameGuardStatements(const v1::Policy& policy,
                                 const std::function<bool(const v1::FileRule&)>& may_be_written);

}  // namespace safehouse::seatbelt
