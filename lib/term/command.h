#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/base/arguments.h"
#include "lib/base/diagnostics.h"

// Commands describe themselves as data, from which parsing, --help and completions all follow.
namespace safehouse {

inline constexpr Option kJsonOption{"json", "", "Print JSON: one object a line"};

struct Command {
  std::string_view name;      // "denials", or "policy check" for one of a group
  std::string_view operands;  // for the usage line: "FILE", "[ID|last]"
  std::string_view summary;   // one line, no full stop
  std::string_view details{};
  std::vector<Option> options{};
  std::vector<std::pair<std::string_view, std::string_view>> examples{};  // command line, effect
  size_t min_operands = 0;
  size_t max_operands = 0;
  // The operands are a command to run, so options end at the first of them.
  bool takes_command_line = false;
  // Runs when its group is named alone, as `sessions` is `sessions list`.
  bool is_group_default = false;
  // Returns the exit status. An error is printed, and exits with kExitOwnFailure.
  Result<int> (*run)(const Arguments&) = nullptr;
};

// A command's file defines one of these at namespace scope. Only the name is kept until the
// command is wanted, so that a launch pays nothing for the others.
class CommandRegistration {
 public:
  CommandRegistration(std::string_view name, Command (*describe)()) noexcept;

  // Every registered command, by name.
  static std::vector<Command> All();
  // Those called `word`, or in the group called `word`.
  static std::vector<Command> Named(std::string_view word);

 private:
  std::string_view name_;
  Command (*describe_)();
  const CommandRegistration* next_;
};

// `words` are what follows the command's name.
Result<Arguments> ParseArguments(const Command& command, const Strings& words);

}  // namespace safehouse
