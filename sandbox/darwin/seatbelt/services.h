#pragma once

#include <string_view>

#include "lib/policy/sbpl/statement.h"
#include "sandbox/darwin/seatbelt/compiler.h"

// The rules of a profile that are not about files: processes, terminals, IP and system services.
namespace safehouse::seatbelt {

inline constexpr std::string_view kResolverSocket = "/private/var/run/mDNSResponder";

bool HasOpenNetwork(const v1::Policy& policy);

// What no program runs without, and the operations that `(deny default)` leaves open.
Statements ProcessStatements();

Result<Statements> NetworkStatements(const v1::Policy& policy, const SeatbeltOptions& options);

// Policy.darwin: the allows, then the denies.
Result<Statements> ServiceStatements(const v1::Policy& policy);

// What must follow everything that a user can write.
Statements LockedServiceStatements(const v1::Policy& policy, const SeatbeltOptions& options);

}  // namespace safehouse::seatbelt
