#include "sandbox/warden/history/command_lines.h"

#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/policy/agent_commands.h"
#include "lib/policy/secret_content.h"

namespace safehouse {
namespace {

constexpr size_t kLongestArgument = 1000;
constexpr size_t kLongestCommand = 4000;
constexpr size_t kShortestSecret = 8;

bool Runs(const Strings& arguments, std::string_view programs) {
  return !arguments.empty() && Contains(Split(programs, ' '), BaseName(arguments[0]));
}

bool IsShell(const Strings& arguments) { return Runs(arguments, "sh bash dash zsh fish ksh"); }

bool IsOption(const std::string& argument) { return argument.starts_with('-'); }

// The first word of `text`, as a shell would read it.
std::string FirstShellWord(std::string_view text) {
  std::string word;
  char quote = 0;
  for (size_t at = 0; at < text.size() && (quote != 0 || text[at] != ' '); ++at) {
    if (text[at] == '\\' && quote != '\'' && at + 1 < text.size()) {
      word += text[++at];
    } else if (quote == 0 ? text[at] == '\'' || text[at] == '"' : text[at] == quote) {
      quote = quote == 0 ? text[at] : '\0';
    } else {
      word += text[at];
    }
  }
  return word;
}

std::string WithoutAgentsWrapping(std::string_view script) {
  // Claude Code: source SNAPSHOT && ... && eval 'COMMAND' < /dev/null && pwd -P >| FILE
  constexpr std::string_view kEval = "&& eval ";
  if (const size_t eval = script.find(kEval);
      eval != std::string_view::npos && script.find("&& pwd -P") != std::string_view::npos) {
    return FirstShellWord(script.substr(eval + kEval.size()));
  }
  // Gemini CLI: shopt -u OPTIONS; { COMMAND }; __code=$?; ...
  if (const size_t end = script.rfind("__code=$?");
      script.starts_with("shopt -u ") && end != std::string_view::npos) {
    const size_t open = script.find_first_of("{(");
    const size_t close = script.find_last_of("})", end);
    if (open < close && close < end) script = script.substr(open + 1, close - open - 1);
  }
  return std::string(Trim(script));
}

// Joins a script's lines, as far as each is surely a command and no part of a here-document or of a
// quoted text.
std::string WithCommandsOnOneLine(std::string script) {
  for (size_t start = 0, end = 0; (end = script.find('\n', start)) != std::string::npos;
       start = end + 1) {
    const std::string_view line = std::string_view(script).substr(start, end - start);
    if (line.find("<<") != std::string_view::npos || std::ranges::count(line, '\'') % 2 != 0 ||
        std::ranges::count(line, '"') % 2 != 0) {
      break;
    }
    script.replace(
        end, 1,
        Trim(line).empty() || Contains(std::string_view("\\|&;"), line.back()) ? " " : "; ");
  }
  return script;
}

// The first of `signs` from `at` on that a shell would not take as text; or the end.
size_t FindUnquoted(std::string_view script, size_t at, std::string_view signs) {
  for (char quote = 0; at < script.size() && (quote != 0 || !Contains(signs, script[at])); ++at) {
    if (script[at] == '\\' && quote != '\'') {
      ++at;
    } else if (quote == 0 ? script[at] == '\'' || script[at] == '"' : script[at] == quote) {
      quote = quote == 0 ? script[at] : '\0';
    }
  }
  return std::min(at, script.size());
}

// What `echo` or `printf` sends into a file is that file's content. A command in it stays.
std::string WithoutWrittenText(std::string script) {
  for (size_t at = 0; at < script.size(); at = FindUnquoted(script, at, "|;&") + 1) {
    at = std::min(script.find_first_not_of(" {(", at), script.size());
    if (script.compare(at, 5, "echo ") != 0 && script.compare(at, 7, "printf ") != 0) continue;
    at = script.find(' ', at) + 1;
    const size_t end = FindUnquoted(script, at, ">|;&");
    const std::string text = script.substr(at, end - at);
    const std::string rest = script.substr(end);
    // Where the script was cut, it is not known where the text goes.
    const bool is_written = rest.empty() ? text.ends_with("...")
                            : rest[0] == '>'
                                ? !text.ends_with(" 2") && !rest.starts_with(">&")
                                : rest[0] == '|' && Trim(rest.substr(1)).starts_with("tee");
    if (is_written && text.find("$(") == std::string::npos && !Contains(text, '`'))
      script.replace(at, end - at, "... ");
  }
  return script;
}

}  // namespace

std::string AgentRunBy(const Strings& arguments) {
  if (arguments.empty()) return "";
  const bool is_interpreter = Runs(arguments, "node bun deno python python3");
  const auto program = is_interpreter
                           ? std::find_if_not(arguments.begin() + 1, arguments.end(), IsOption)
                           : arguments.begin();
  const std::string_view name = program == arguments.end() ? "" : BaseName(*program);
  return IsAgentName(name) ? std::string(name.substr(0, name.find('.'))) : "";
}

bool IsBareShell(const Strings& arguments) {
  return IsShell(arguments) && std::all_of(arguments.begin() + 1, arguments.end(), IsOption);
}

bool IsOneCommand(const Strings& arguments) {
  return Runs(arguments, "git make gmake ninja cmake cc gcc g++ clang tar find xargs");
}

std::string ShellScriptIn(const Strings& arguments) {
  if (!IsShell(arguments)) return "";
  const auto script = std::find_if_not(arguments.begin() + 1, arguments.end(), IsOption);
  const bool is_given = std::any_of(arguments.begin() + 1, script, [](const std::string& option) {
    return !option.starts_with("--") && Contains(option, 'c');
  });
  return is_given && script != arguments.end() ? WithoutAgentsWrapping(*script) : "";
}

Strings SecretValuesIn(std::string_view environment) {
  Strings values;
  for (const std::string_view entry : Split(environment, '\0')) {
    const std::string_view name = entry.substr(0, entry.find('='));
    const std::string_view value = entry.substr(std::min(name.size() + 1, entry.size()));
    if (value.size() >= kShortestSecret && kRedactedText.find(value) == std::string_view::npos &&
        !value.starts_with('/') &&
        (HoldsSecret(entry) || name.ends_with("_KEY") || name.ends_with("_PASS"))) {
      values.emplace_back(value);
    }
  }
  return values;
}

namespace {

Strings ShortAndRedacted(Strings arguments, const Strings& secret_values) {
  if (std::string script = ShellScriptIn(arguments); !script.empty()) {
    *std::find_if_not(arguments.begin() + 1, arguments.end(), IsOption) =
        WithCommandsOnOneLine(std::move(script));
  }
  Strings kept;
  size_t bytes = 0;
  for (std::string& argument : arguments) {
    if (bytes > kLongestCommand) {
      kept.emplace_back("...");
      break;
    }
    for (const std::string& secret : secret_values) {
      for (size_t at = 0; (at = argument.find(secret, at)) != std::string::npos;
           at += kRedactedText.size()) {
        argument.replace(at, secret.size(), kRedactedText);
      }
    }
    const size_t end = std::min(argument.find('\n'), kLongestArgument);
    if (end < argument.size()) argument = Cat(argument.substr(0, end), " ...");
    bytes += argument.size() + 1;
    kept.push_back(std::move(argument));
  }
  return RedactArguments(kept);
}

}  // namespace

Strings ArgumentsForRecord(Strings arguments, const Strings& secret_values) {
  const bool is_script = !ShellScriptIn(arguments).empty();
  Strings kept = ShortAndRedacted(std::move(arguments), secret_values);
  return is_script ? Mapped(kept, WithoutWrittenText) : kept;
}

std::string CommandForRecord(const Strings& arguments, const Strings& secret_values) {
  Strings recorded = ShortAndRedacted(arguments, secret_values);
  if (std::string script = ShellScriptIn(recorded); !script.empty()) return script;
  if (!recorded.empty()) recorded[0] = std::string(BaseName(recorded[0]));
  return ShellJoin(recorded);
}

}  // namespace safehouse
