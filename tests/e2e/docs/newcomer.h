#pragma once

#include "tests/support/world.h"

namespace safehouse::test {

// The account that the manual's examples assume: a project, the files that they name, and stand-ins
// for agents and for tools that would need a login.
void FurnishForNewcomer(World& world);

// What the prose before an example tells the reader to do, as a script to run before `command`.
std::string StepsBefore(std::string_view command);

// `command` with its placeholders filled in, and on a terminal if it asks a question.
std::string AsTyped(std::string command);

// Why `command` cannot be run by a test; empty if it can.
std::string WhyNotRun(std::string_view command);

}  // namespace safehouse::test
