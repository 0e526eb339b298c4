#include "cli/common/own_command.h"
#include "cli/shell_init/callbacks.h"
#include "lib/base/clock.h"
#include "lib/base/files.h"
#include "lib/base/quoting.h"
#include "lib/policy/agent_commands.h"
#include "lib/term/command.h"
#include "lib/term/output.h"

namespace safehouse {
namespace {

// The status of `--report` for an agent that has not ended.
constexpr int kStillRunning = 75;

Result<Strings> ChosenAgents(const Arguments& arguments) {
  Strings agents(std::begin(kAgentCommands), std::end(kAgentCommands));
  for (const std::string& name : SplitList(Join(arguments.All("also"), ","), ',')) {
    if (!IsAsciiWord(name, "_.-") || name[0] == '-' || name == "command" || name == "safehouse") {
      return Fail(Cat("--also: ", name, " cannot be wrapped in a shell function"),
                  "give the plain name of a program on PATH");
    }
    if (!Contains(agents, name)) agents.push_back(name);
  }
  for (const std::string& name : SplitList(Join(arguments.All("except"), ","), ',')) {
    if (std::erase(agents, name) == 0) {
      return Fail(Cat("--except: ", name, " is not wrapped anyway"),
                  Cat("choose from: ", Join(agents, ", ")));
    }
  }
  return agents;
}

// For bash and zsh. `function NAME` is safe from an alias of the same name, where `NAME()` is not.
std::string BourneFunctions(const std::string& own_path, const Strings& agents) {
  const std::string own = ShellQuote(own_path);
  std::string code = Cat(R"sh(_safehouse_agent() {
  local mark result=0 own=)sh",
                         own, R"sh(
  mark=$("$own" shell-init --mark 2>/dev/null)
  "$own" run --nested-ok -- "$@" || result=$?
  [ -n "${SAFEHOUSE_SESSION-}" ] || _safehouse_report "$mark:$1"
  return "$result"
}
# After Ctrl-Z the agent has not ended yet, so each prompt asks again until it has.
_safehouse_report() {
  local result=0
  )sh",
                         own, R"sh( shell-init --report "${1%%:*}" "${1#*:}" || result=$?
  [ "$result" = )sh",
                         kStillRunning, R"sh( ] || return 0
  _safehouse_suspended="${_safehouse_suspended-}$1 "
  if [ -n "${ZSH_VERSION-}" ]; then
    autoload -Uz add-zsh-hook && add-zsh-hook precmd _safehouse_prompt
  else
    case ${PROMPT_COMMAND-} in
      *_safehouse_prompt*) ;;
      *) PROMPT_COMMAND="_safehouse_prompt;${PROMPT_COMMAND-}" ;;
    esac
  fi
}
_safehouse_prompt() {
  local result=$? waiting="${_safehouse_suspended-}"
  _safehouse_suspended=
  while [ -n "$waiting" ]; do
    _safehouse_report "${waiting%% *}"
    waiting=${waiting#* }
  done
  return "$result"
}
_safehouse_check_alias() {
  case $(alias "$1" 2>/dev/null) in
    '' | *safehouse* | *"='$1 "* | *"='$1'" | *"=$1") ;;
    *) echo "safehouse: your alias for $1 runs it unconfined; remove the alias" >&2 ;;
  esac
}
)sh");
  for (const std::string& agent : agents) {
    code += Cat("function ", agent, " { _safehouse_agent ", agent, " \"$@\"; }\n", "if alias ",
                agent, " >/dev/null 2>&1; then _safehouse_check_alias ", agent, "; fi\n");
  }
  return code;
}

std::string FishQuote(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted += Cat(c == '\'' || c == '\\' ? "\\" : "", c);
  return quoted + "'";
}

std::string FishFunctions(const std::string& own_path, const Strings& agents) {
  std::string code = Cat(R"sh(function _safehouse_agent
    set -l own )sh",
                         FishQuote(own_path), R"sh(
    set -l mark ($own shell-init --mark 2>/dev/null)
    $own run --nested-ok -- $argv
    set -l result $status
    set -q SAFEHOUSE_SESSION; or _safehouse_report "$mark" $argv[1]
    return $result
end
# After Ctrl-Z the agent has not ended yet, so each prompt asks again until it has.
function _safehouse_report
    )sh",
                         FishQuote(own_path), R"sh( shell-init --report $argv
    test $status = )sh",
                         kStillRunning, R"sh(; and set -ga _safehouse_suspended $argv
end
function _safehouse_prompt --on-event fish_prompt
    set -l waiting $_safehouse_suspended
    set -g _safehouse_suspended
    while set -q waiting[2]
        _safehouse_report $waiting[1..2]
        set -e waiting[1..2]
    end
end
)sh");
  for (const std::string& agent : agents) {
    code += Cat("function ", agent, "; _safehouse_agent ", agent, " $argv; end\n");
  }
  return code;
}

Result<int> ReportFinishedSession(std::string_view agent, const std::string& mark) {
  const auto since = ParseInteger(mark);
  if (!since) return Fail("--report needs a mark", "pass what `shell-init --mark` printed");
  const std::optional<std::string> line = TRY(DescribeFinishedSession(agent, *since));
  if (!line) return kStillRunning;
  if (!line->empty())
    TRY(WriteAll(STDERR_FILENO, Styled(Style::kYellow, *line, STDERR_FILENO) + "\n"));
  return 0;
}

Result<int> RunShellInit(const Arguments& arguments) {
  if (const auto line = arguments.Last("complete"); line || arguments.Has("mark")) {
    Print(line ? Completions(*line) : Cat(NowMicros(), "\n"));
    return 0;
  }
  const std::string operand = arguments.operands.empty() ? "" : arguments.operands[0];
  if (const auto mark = arguments.Last("report")) return ReportFinishedSession(operand, *mark);

  if (operand != "bash" && operand != "zsh" && operand != "fish") {
    return Fail(operand.empty() ? "name your shell" : Cat("unknown shell ", operand),
                "usage: safehouse shell-init bash|zsh|fish");
  }
  if (!arguments.Has("completions")) {
    const auto functions = operand == "fish" ? FishFunctions : BourneFunctions;
    const std::string own_path = TRY(LastingOwnPath());
    Print(functions(own_path, TRY(ChosenAgents(arguments))));
  }
  Print(CompletionCode(operand));
  return 0;
}

const CommandHandler kShellInitCommand("shell-init", RunShellInit);

}  // namespace
}  // namespace safehouse
