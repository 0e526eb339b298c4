#include "lib/term/command.h"

#include <getopt.h>

#include "lib/base/process.h"

namespace safehouse {
namespace {

constinit const CommandRegistration* first_registration = nullptr;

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

Result<> CheckOperandCount(const Command& command, const Arguments& arguments) {
  const std::string usage = Cat("usage: safehouse ", command.name, " ", command.operands);
  if (arguments.operands.size() < command.min_operands) {
    return Fail(Cat("`", command.name, "` needs ", command.operands), usage);
  }
  if (!command.takes_command_line && arguments.operands.size() > command.max_operands) {
    return Fail(Cat("unexpected argument ", arguments.operands[command.max_operands]), usage);
  }
  return {};
}

}  // namespace

CommandRegistration::CommandRegistration(std::string_view name, Command (*describe)()) noexcept
    : name_(name), describe_(describe), next_(std::exchange(first_registration, this)) {}

std::vector<Command> CommandRegistration::All() { return Named(""); }

std::vector<Command> CommandRegistration::Named(std::string_view word) {
  std::vector<Command> commands;
  for (const CommandRegistration* at = first_registration; at != nullptr; at = at->next_) {
    if (!word.empty() && at->name_.substr(0, at->name_.find(' ')) != word) continue;
    commands.push_back(at->describe_());
    commands.back().name = at->name_;
  }
  std::sort(commands.begin(), commands.end(),
            [](const Command& a, const Command& b) { return a.name < b.name; });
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
  Arguments arguments;
  opterr = 0;
  optind = 0;  // starts over
  for (;;) {
    const auto at = static_cast<size_t>(std::max(optind, 1));
    int index = 0;
    const int found = getopt_long(static_cast<int>(line.size()), argv.data(),
                                  command.takes_command_line ? "+h" : "-h", table.data(), &index);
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
  if (!arguments.Has("help")) TRY(CheckOperandCount(command, arguments));
  return arguments;
}

}  // namespace safehouse
