#include "cli/common/query_options.h"
#include "lib/term/command.h"
#include "sandbox/resolve/command_lookup.h"
#include "sandbox/resolve/options/option_values.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

// Each line is an argument.
FUZZ_CHECK(CommandLine) {
  if (Contains(bytes, '\0')) return;
  static const Command run = CommandsNamed("run").at(0);
  const std::vector<std::string_view> lines = Split(bytes, '\n');
  const Strings words(lines.begin(), lines.end());
  const auto arguments = ParseArguments(run, words);
  if (!arguments) return;
  // The command reaches its program as it was typed.
  const Strings& operands = arguments->operands;
  REQUIRE(std::equal(operands.rbegin(), operands.rend(), words.rbegin()));
  const Strings command = SplitCommandLine(operands).second;
  REQUIRE(std::equal(command.rbegin(), command.rend(), words.rbegin()));
  v1::CompileRequest request;
  NameCommand(command, request);
}

FUZZ_CHECK(OptionValues) {
  const std::string value(bytes);
  const Arguments arguments{{{"since", value}, {"limit", value}}, {}};
  (void)SinceOf(arguments);
  (void)LimitOf(arguments);
  (void)ParseBool(value, "--flag");
}

}  // namespace
}  // namespace safehouse
