#pragma once

#include "lib/policy/sbpl/statement.h"
#include "safehouse/v1/policy.pb.h"

// Seatbelt refuses with EPERM unless a rule chooses otherwise. Few programs expect that of a file:
// Bun exits without a word, and a search of PATH stops at the first closed folder.
namespace safehouse::seatbelt {

// Makes each refusal of a file fail with EACCES, as on Linux. No verdict changes.
void RefuseFilesWithEacces(Statements& statements);

// Seatbelt cannot show a view. Programs cope with a dotenv file that is missing, as they may not
// with any other kind.
Statements AbsentFileStatements(const v1::Policy& policy);

}  // namespace safehouse::seatbelt
