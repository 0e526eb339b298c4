#pragma once

#include "lib/policy/sbpl/statement.h"

namespace safehouse::seatbelt {

// In Seatbelt a named operation outranks its wildcard in either order, and a rule without a filter
// is only a fallback for those with one. This rewrites resolved statements so that a deny beats
// every allow before it all the same, without relying on how such pairs are ranked.
Statements MakeDeniesPrevail(Statements statements);

}  // namespace safehouse::seatbelt
