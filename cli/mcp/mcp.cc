// The work is done by safehouse-mcp, which keeps its JSON and TOML parsers out of the client.
#include "cli/common/own_command.h"
#include "lib/base/process.h"
#include "lib/ipc/locations.h"
#include "lib/term/command.h"

namespace safehouse {
namespace {

constexpr Option kMcpClientOption{"client", "claude-desktop|claude-code|cursor|vscode|codex",
                                  "Only this program's configuration"};

Result<int> HandOverToMcp(const char* verb, const Arguments& arguments) {
  const std::string helper = TRY(FindOwnProgram("safehouse-mcp"));
  const std::string own_path = TRY(LastingOwnPath());
  Strings words{helper, verb, own_path};
  for (const Arguments::Given& option : arguments.options) {
    words.insert(words.end(), {option.name, option.value.value_or("")});
  }
  for (const std::string& name : arguments.operands) words.insert(words.end(), {"server", name});
  execv(helper.c_str(), PointerArray(words).data());
  return FailWithErrno("cannot run", helper, "install Safehouse again");
}

const CommandRegistration kMcpListCommand("mcp list", [] {
  return Command{
      .name = "mcp list",
      .summary = "Show which local MCP servers run unconfined",
      .details =
          "Reads the configuration of Claude Desktop, Claude Code, Cursor, VS Code and\n"
          "Codex: the user's, and that of the project in the current directory.\n"
          "A wrapped server is `loose` if its policy opens HOME, a sensitive path or a way out.",
      .options = {kMcpClientOption, kJsonOption},
      .examples = {{"safehouse mcp list", "every server that is started as a command"}},
      .is_group_default = true,
      .run = [](const Arguments& arguments) { return HandOverToMcp("list", arguments); }};
});

const CommandRegistration kMcpWrapCommand("mcp wrap", [] {
  return Command{
      .name = "mcp wrap",
      .operands = "[NAME...]",
      .summary = "Confine MCP servers, each under a policy of its own",
      .details =
          "Changes only the server's command and arguments, after saving a backup.\n"
          "Quit the program first: it may write its configuration back.",
      .options = {{"all", "", "Every server that is not yet wrapped"},
                  kMcpClientOption,
                  kJsonOption},
      .examples = {{"safehouse mcp wrap github", "confine that server wherever it is configured"},
                   {"safehouse mcp wrap --all --client claude-desktop", "all of one program's"}},
      .max_operands = SIZE_MAX,
      .run = [](const Arguments& arguments) { return HandOverToMcp("wrap", arguments); }};
});

const CommandRegistration kMcpUnwrapCommand("mcp unwrap", [] {
  return Command{
      .name = "mcp unwrap",
      .operands = "[NAME...]",
      .summary = "Give wrapped MCP servers their own command back",
      .details = "Their policies are kept, for the next `mcp wrap`.",
      .options = {{"all", "", "Every wrapped server"}, kMcpClientOption, kJsonOption},
      .examples = {{"safehouse mcp unwrap --all", "before uninstalling Safehouse"}},
      .max_operands = SIZE_MAX,
      .run = [](const Arguments& arguments) { return HandOverToMcp("unwrap", arguments); }};
});

}  // namespace
}  // namespace safehouse
