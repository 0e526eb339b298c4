#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/strings.h"

// Commands describe themselves as data, from which parsing, --help and completions all follow.
namespace safehouse {

// Exit status of Safehouse's own failures, apart from any that a confined command could mean.
inline constexpr int kExitOwnFailure = 125;

struct Option {
  std::string_view name;   // without the dashes
  std::string_view value;  // "DIR"; "" for a switch; "[=FILE]" for one that is optional
  std::string_view help;
};

inline constexpr Option kJsonOption{"json", "", "Print JSON: one object a line"};

// A parsed command line.
struct Arguments {
  struct Given {
    std::string name;
    std::optional<std::string> value;
  };
  std::vector<Given> options;  // in order
  Strings operands;

  bool Has(std::string_view name) const;
  std::optional<std::string> Last(std::string_view name) const;
  Strings All(std::string_view name) const;
};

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
