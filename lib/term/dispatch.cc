#include <map>
#include <new>

#include "lib/base/error_format.h"
#include "lib/base/paths.h"
#include "lib/base/process.h"
#include "lib/ipc/version.h"
#include "lib/term/command.h"
#include "lib/term/output.h"

namespace safehouse {
namespace {

constexpr std::string_view kBuiltin = "--builtin";

auto& Handlers() {
  static std::map<std::string_view, Result<int> (*)(const Arguments&)> handlers;
  return handlers;
}

// The first `skipped` words are the command's name.
Result<int> Invoke(std::string_view program, const Command& command, Strings words,
                   ptrdiff_t skipped) {
  const Arguments arguments = TRY(ParseArguments(command, {words.begin() + skipped, words.end()}));
  if (arguments.Has("help")) {
    Print(CommandHelp(command));
    return 0;
  }
  if (command.program() == program) return Handlers().at(command.name)(arguments);
  words.insert(words.begin(), TRY(FindOwnProgram(command.program())));
  execv(words[0].c_str(), PointerArray(words).data());
  return FailWithErrno("cannot run", words[0], "install Safehouse again");
}

bool AsksForHelp(std::string_view word) { return word == "--help" || word == "-h"; }

Result<int> InvokeInGroup(std::string_view program, const std::vector<Command>& group,
                          const Strings& words) {
  const std::string chosen = words.size() > 1 ? words[1] : "";
  const bool is_unnamed = chosen.empty() || (chosen.starts_with('-') && !AsksForHelp(chosen));
  Strings names;
  for (const Command& command : group) {
    if (command.verb() == chosen) return Invoke(program, command, words, 2);
    if (is_unnamed && command.is_group_default) return Invoke(program, command, words, 1);
    names.emplace_back(command.verb());
  }
  if (AsksForHelp(chosen) || chosen.empty()) {
    Print(GroupHelp(group));
    return chosen.empty() ? kExitOwnFailure : 0;
  }
  const std::string nearest = NearestName(chosen, names);
  return Fail(Cat("unknown command `", words[0], " ", chosen, "`"),
              nearest.empty() ? Cat("choose one of: ", Join(names, ", "))
                              : Cat("did you mean `", words[0], " ", nearest, "`?"));
}

// Looks where a session would, whose PATH gains a few folders.
bool IsProgram(std::string_view name) {
  const std::string search_path =
      Cat(GetVariable("PATH"), ":/usr/local/bin:/usr/local/sbin:/opt/homebrew/bin",
          ":/opt/homebrew/sbin:", GetVariable("HOME"), "/.local/bin");
  const std::string here = RealPath(".").value_or("/");
  return std::ranges::any_of(Split(search_path, ':'), [&](std::string_view folder) {
    return FindProgram(name, NormalizePath(folder, here)).has_value();
  });
}

bool Takes(const Command& command, const Option& option) {
  return std::ranges::any_of(command.options, [&](const Option& own) {
    return own.name == option.name && own.value == option.value;
  });
}

// Whether `words` are options of `run`, and nothing else.
bool AreOptions(const Strings& words) {
  const Result<Arguments> parsed = ParseArguments(CommandsNamed("run").at(0), words);
  return parsed && parsed->operands.empty() && !Contains(words, "--");
}

// An alias such as `safehouse --enable=ssh` puts the options of `run` before whatever is typed. If
// that is a command of ours, it moves to the front and keeps the options that it shares with `run`.
Strings WithCommandFirst(const Strings& words, bool is_ours) {
  const Command run = CommandsNamed("run").at(0);
  const Result<Arguments> parsed = ParseArguments(run, words);
  if (!parsed || parsed->Has("help") || parsed->operands.empty()) return words;
  Strings moved = parsed->operands;
  const std::vector<Command> named = CommandsNamed(moved[0]);
  if (named.empty() || words[words.size() - moved.size() - 1] == "--" ||
      (!is_ours && IsProgram(moved[0]))) {
    return words;
  }
  // A session that has run has its policy already.
  const bool names_session = named[0].name != "run" && std::ranges::any_of(moved, [](auto& word) {
                               return word.starts_with("--session");
                             });
  Strings kept;
  for (const Arguments::Given& given : parsed->options) {
    const auto option = std::ranges::find(run.options, given.name, &Option::name);
    if (names_session || option == run.options.end() || !Takes(named[0], *option)) continue;
    kept.push_back(Cat("--", given.name, given.value ? "=" + *given.value : ""));
  }
  moved.insert(moved.begin() + 1, kept.begin(), kept.end());
  return moved;
}

Result<int> Choose(std::string_view program, Strings words) {
  // Another of our programs is started only once the choice has been made.
  bool is_ours = program != "safehouse";
  if (!words.empty() && words[0] == "help") {
    is_ours = true;
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  if (const auto mark = std::ranges::find(words, kBuiltin);
      mark != words.end() && AreOptions({words.begin(), mark})) {
    is_ours = true;
    if (const auto name = words.erase(mark); name == words.end() || CommandsNamed(*name).empty()) {
      return Fail(Cat(kBuiltin, " needs the name of a command"), "see `safehouse --help`");
    }
  }
  if (!words.empty() && words[0].starts_with("--")) words = WithCommandFirst(words, is_ours);
  const std::string first = words.empty() ? "" : words[0];
  if ((words.empty() && isatty(STDOUT_FILENO) != 0) || AsksForHelp(first) || first == "--version") {
    Print(first == "--version" ? Cat("safehouse ", kVersion, "\n") : OverviewHelp());
    return 0;
  }
  std::vector<Command> named = CommandsNamed(first);
  // Inside a session no other can start, and an agent's `safehouse ask` must be ours.
  is_ours |= first == "ask" && !GetVariable("SAFEHOUSE_SESSION").empty();
  if (!named.empty() && named[0].yields_to_program && !is_ours && IsProgram(first)) {
    if (isatty(STDERR_FILENO) != 0) {
      PrintWarning(Cat("running your program `", first, "`, confined"),
                   Cat("for Safehouse's own: safehouse ", kBuiltin, " ", first));
    }
    named.clear();
  }
  // As in Agent Safehouse, the word `run` may be left out.
  if (named.empty()) return Invoke(program, CommandsNamed("run").at(0), words, 0);
  errors_are_json =
      first != "run" && std::ranges::find(words, "--json") < std::ranges::find(words, "--");
  return named[0].name == first ? Invoke(program, named[0], words, 1)
                                : InvokeInGroup(program, named, words);
}

// Allocates nothing.
void ExitForLackOfMemory() {
  (void)WriteAll(STDERR_FILENO,
                 "safehouse: out of memory\n  fix: raise the limit on memory (`ulimit -v`), or "
                 "make the files that this command reads smaller\n");
  _exit(kExitOwnFailure);
}

}  // namespace

CommandHandler::CommandHandler(std::string_view name,
                               Result<int> (*run)(const Arguments&)) noexcept {
  Handlers()[name] = run;
}

int Dispatch(std::string_view program, int argc, char** argv) {
  std::set_new_handler(ExitForLackOfMemory);
  const Result<int> status = Choose(program, {argv + 1, argv + argc});
  if (!status) PrintError(status.error());
  return status.value_or(kExitOwnFailure);
}

}  // namespace safehouse
