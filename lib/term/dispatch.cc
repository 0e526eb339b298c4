#include <map>
#include <new>

#include "lib/base/process.h"
#include "lib/ipc/version.h"
#include "lib/term/command.h"
#include "lib/term/output.h"

namespace safehouse {
namespace {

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

Result<int> Choose(std::string_view program, Strings words) {
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  const std::string first = words.empty() ? "" : words[0];
  if ((words.empty() && isatty(STDOUT_FILENO) != 0) || AsksForHelp(first) || first == "--version") {
    Print(first == "--version" ? Cat("safehouse ", kVersion, "\n") : OverviewHelp());
    return 0;
  }
  const std::vector<Command> named = CommandsNamed(first);
  // As in Agent Safehouse, the word `run` may be left out.
  if (named.empty()) return Invoke(program, CommandsNamed("run").at(0), words, 0);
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
