#include "lib/term/command.h"

#include <getopt.h>

#include "lib/base/process.h"

namespace safehouse {
namespace {

int ArgumentKind(const Option& option) {
  if (option.value.empty()) return no_argument;
  return option.value.starts_with("[=") ? optional_argument : required_argument;
}

Failure BadOption(const Command& command, const Strings& names, std::string_view word) {
  const std::string_view typed = word.substr(0, word.find('='));
  const std::string_view name = typed.substr(std::min(typed.find_first_not_of('-'), typed.size()));
  for (const Option& option : command.options) {
    if (!typed.starts_with("--") || option.name != name) continue;
    if (option.value.empty()) return Fail(Cat(typed, " takes no value"), Cat("write ", typed));
    return Fail(Cat(typed, " needs a value"), Cat("write ", typed, " ", option.value));
  }
  const std::string nearest = NearestName(name, names);
  return Fail(Cat("unknown option ", typed), nearest.empty()
                                                 ? Cat("see `safehouse ", command.name, " --help`")
                                                 : Cat("did you mean --", nearest, "?"));
}

Result<> CheckOperandCount(const Command& command, const Strings& operands) {
  const std::string_view usage = command.operands;
  const std::string fix = Cat("usage: safehouse ", command.name, " ", usage);
  if (operands.size() < SplitList(usage.substr(0, usage.find('[')), ' ').size()) {
    return Fail(Cat("`", command.name, "` needs ", usage), fix);
  }
  const size_t most = SplitList(usage, ' ').size();
  if (operands.size() <= most || usage.find("...") != usage.npos) return {};
  return Fail(Cat("unexpected argument ", operands[most]), fix);
}

}  // namespace

std::vector<Command> CommandsNamed(std::string_view word) {
  std::vector<Command> commands = AllCommands();
  std::erase_if(commands, [&](const Command& command) { return command.group() != word; });
  return commands;
}

Result<Arguments> ParseArguments(const Command& command, const Strings& words) {
  Strings names{"help"};
  for (const Option& option : command.options) names.emplace_back(option.name);
  std::vector<option> table{{"help", no_argument, nullptr, 0}};
  for (size_t i = 1; i < names.size(); ++i) {
    table.push_back({names[i].c_str(), ArgumentKind(command.options[i - 1]), nullptr, 0});
  }
  table.push_back({});

  Strings line{"safehouse"};
  line.insert(line.end(), words.begin(), words.end());
  const std::vector<char*> argv = PointerArray(line);
  constexpr int kOperand = 1;
  const char* const letters = command.operands.starts_with("[--") ? "+h" : "-h";
  Arguments arguments;
  opterr = 0;
  optind = 0;  // starts over
  for (;;) {
    const auto at = static_cast<size_t>(std::max(optind, 1));
    int index = 0;
    const int found =
        getopt_long(static_cast<int>(line.size()), argv.data(), letters, table.data(), &index);
    if (found == -1) break;
    if (found == kOperand) {
      arguments.operands.emplace_back(optarg);
      continue;
    }
    const std::string& name = names[static_cast<size_t>(index)];
    // getopt takes abbreviations, which a later option could make ambiguous.
    const bool spelled_out = line[at].substr(0, line[at].find('=')) == "--" + name;
    if (line[at] != "-h" && (found != 0 || !spelled_out))
      return BadOption(command, names, line[at]);
    arguments.options.push_back({name, std::nullopt});
    if (optarg != nullptr) arguments.options.back().value = optarg;
  }
  arguments.operands.insert(arguments.operands.end(), line.begin() + optind, line.end());
  if (!arguments.Has("help")) TRY(CheckOperandCount(command, arguments.operands));
  return arguments;
}

}  // namespace safehouse
