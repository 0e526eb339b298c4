#include "lib/term/dispatch.h"

#include "lib/ipc/version.h"
#include "lib/term/command.h"
#include "lib/term/help.h"
#include "lib/term/output.h"

namespace safehouse {
namespace {

Result<int> Invoke(const Command& command, const Strings& words, ptrdiff_t skipped) {
  const Arguments arguments =
      TRY(ParseArguments(command, Strings(words.begin() + skipped, words.end())));
  if (!arguments.Has("help")) return command.run(arguments);
  Print(CommandHelp(command));
  return 0;
}

bool AsksForHelp(std::string_view word) { return word == "--help" || word == "-h"; }

Result<int> InvokeInGroup(const std::vector<Command>& group, const Strings& words) {
  const std::string chosen = words.size() > 1 ? words[1] : "";
  Strings names;
  for (const Command& command : group) {
    names.emplace_back(command.name.substr(words[0].size() + 1));
    if (names.back() == chosen) return Invoke(command, words, 2);
  }
  const auto fallback = std::find_if(
      group.begin(), group.end(), [](const Command& command) { return command.is_group_default; });
  const bool unnamed = chosen.empty() || chosen.starts_with('-');
  if (AsksForHelp(chosen) || (chosen.empty() && fallback == group.end())) {
    Print(GroupHelp(group));
    return chosen.empty() ? kExitOwnFailure : 0;
  }
  if (unnamed && fallback != group.end()) return Invoke(*fallback, words, 1);
  const std::string nearest = NearestName(chosen, names);
  return Fail(Cat("unknown command `", words[0], " ", chosen, "`"),
              nearest.empty() ? Cat("choose one of: ", Join(names, ", "))
                              : Cat("did you mean `", words[0], " ", nearest, "`?"));
}

Result<int> Choose(Strings words) {
  if (words.size() > 1 && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  const bool bare_on_terminal = words.empty() && isatty(STDOUT_FILENO) != 0;
  if (bare_on_terminal || (!words.empty() && (AsksForHelp(words[0]) || words[0] == "help"))) {
    Print(OverviewHelp());
    return 0;
  }
  if (!words.empty() && words[0] == "--version") {
    PrintLine(Cat("safehouse ", kVersion));
    return 0;
  }
  const bool names_command = !words.empty() && !words[0].empty();
  const auto named = names_command ? CommandRegistration::Named(words[0]) : std::vector<Command>();
  if (!named.empty()) {
    return named[0].name == words[0] ? Invoke(named[0], words, 1) : InvokeInGroup(named, words);
  }
  // As in Agent Safehouse, the word `run` may be left out.
  return Invoke(CommandRegistration::Named("run").at(0), words, 0);
}

}  // namespace

int Dispatch(Strings words) {
  const Result<int> status = Choose(std::move(words));
  if (status) return *status;
  PrintError(status.error());
  return kExitOwnFailure;
}

bool AsksToRun(const Strings& words) {
  if (words.empty()) return isatty(STDOUT_FILENO) == 0;
  const std::string& first = words[0];
  return first == "run" || !(Contains(kCommandWords, first) || AsksForHelp(first) ||
                             first == "help" || first == "--version");
}

}  // namespace safehouse
