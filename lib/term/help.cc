#include "lib/term/command.h"

namespace safehouse {
namespace {

std::string Heading(std::string_view title) { return Cat("\n", Styled(Style::kBold, title), "\n"); }

std::string CommandTable(const std::vector<Command>& commands) {
  const auto rows = Mapped(commands, [](const Command& command) {
    return Strings{Cat("  ", command.name), std::string(command.summary)};
  });
  return Heading("Commands") + FormatColumns(rows);
}

std::string Examples(const std::vector<Command>& commands, size_t most_each) {
  std::string text;
  for (const Command& command : commands) {
    for (size_t i = 0; i < std::min(most_each, command.examples.size()); ++i) {
      const auto& [line, effect] = command.examples[i];
      text += Cat("  ", line, "\n      ", Styled(Style::kDim, effect), "\n");
    }
  }
  return text.empty() ? "" : Heading("Examples") + text;
}

}  // namespace

std::string OverviewHelp() {
  return Cat("Safehouse confines a coding agent to its project, and says what it refused.\n",
             Heading("Start here"),
             FormatColumns({{"  safehouse setup", "Try your tools, and mend what would break"},
                            {"  safehouse run -- claude", "Run an agent confined to this folder"},
                            {"  safehouse dashboard", "Watch sessions, and answer what they ask"},
                            {"  safehouse denials", "See what was refused, and the fix"},
                            {"  safehouse why read ~/.aws", "Ask before running anything"},
                            {"  safehouse doctor", "See which guarantees hold here"}}),
             CommandTable(AllCommands()),
             "\nEach takes --help. `safehouse --version` prints the version.\n");
}

std::string GroupHelp(const std::vector<Command>& group) {
  return Cat("Usage: safehouse ", group.front().group(), " COMMAND [OPTIONS]\n",
             CommandTable(group), Examples(group, 1));
}

std::string CommandHelp(const Command& command) {
  std::string text =
      Cat("Usage: safehouse ", command.name, command.options.empty() ? "" : " [OPTIONS]",
          command.operands.empty() ? "" : " ", command.operands, "\n\n", command.summary, ".\n");
  if (!command.details.empty()) text += Cat(command.details, "\n");
  text += Examples({command}, command.examples.size());
  std::vector<Strings> rows;
  for (const Option& option : command.options) {
    const bool attached = option.value.empty() || option.value.starts_with("[=");
    rows.push_back(
        {Cat("  --", option.name, attached ? "" : " ", option.value), std::string(option.help)});
  }
  return rows.empty() ? text : text + Heading("Options") + FormatColumns(rows);
}

}  // namespace safehouse
