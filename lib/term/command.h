#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/base/arguments.h"
#include "lib/base/diagnostics.h"
#include "lib/ipc/locations.h"

namespace safehouse {

// A row of the table in command_table.cc.
struct Command {
  std::string_view name;  // "denials", or "policy check" for one of a group
  // The usage line, which also says how many there may be: "FILE", "[ID|last]", "[NAME...]".
  // If it starts with "[--", they are a command to run, and options end at the first of them.
  std::string_view operands{};
  std::string_view summary;  // one line, no full stop
  std::string_view details{};
  std::vector<Option> options{};
  std::vector<std::pair<std::string_view, std::string_view>> examples{};  // command line, effect
  // Runs when its group is named alone, as `sessions` is `sessions list`.
  bool is_group_default = false;
  // Came after the first release, in which `safehouse NAME` ran a program of that name confined.
  // It still does where there is one.
  bool yields_to_program = false;

  std::string_view program() const;  // that holds its handler
                                     // "policy" and "check"; "denials" and nothing.
  std::string_view group() const { return name.substr(0, name.find(' ')); }
  std::string_view verb() const { return name.substr(std::min(group().size() + 1, name.size())); }
};

std::vector<Command> AllCommands();
// The command called `word`, or those of the group called `word`.
std::vector<Command> CommandsNamed(std::string_view word);

// `words` are what follows the command's name.
Result<Arguments> ParseArguments(const Command& command, const Strings& words);

// The file that carries a command out defines one of these at namespace scope. `run` returns the
// exit status. An error is printed, and exits with kExitOwnFailure.
struct CommandHandler {
  CommandHandler(std::string_view name, Result<int> (*run)(const Arguments&)) noexcept;
};

// The whole of `program`'s main. If the command is another program's, it becomes that one, and
// passes the arguments on as they were typed.
int Dispatch(std::string_view program, int argc, char** argv);

std::string OverviewHelp();
std::string GroupHelp(const std::vector<Command>& group);
std::string CommandHelp(const Command& command);

}  // namespace safehouse
