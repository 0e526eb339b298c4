#pragma once

#include <string>

#include "lib/base/strings.h"

// What a command line says about the process that runs it, and how it is put on record.
namespace safehouse {

// The name of the coding agent that it runs; empty if it runs none.
std::string AgentRunBy(const Strings& arguments);
// A shell that reads its commands from a terminal or a pipe.
bool IsBareShell(const Strings& arguments);
// A program such as git or make, whose children are parts of one command.
bool IsOneCommand(const Strings& arguments);

// The text after a shell's -c, without what an agent wraps around it. Empty if it is no such shell.
std::string ShellScriptIn(const Strings& arguments);

// The values in `environment`, as /proc has it, that look like secrets.
Strings SecretValuesIn(std::string_view environment);

// Without secrets. Text of several lines ends at the first, since the rest may be a file's content.
Strings ArgumentsForRecord(Strings arguments, const Strings& secret_values);
// For the title of a step, which stays on this machine: one line, as a person would have typed it.
std::string CommandForRecord(const Strings& arguments, const Strings& secret_values);

}  // namespace safehouse
