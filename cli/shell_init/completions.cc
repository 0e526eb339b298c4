#include "cli/shell_init/completions.h"

#include <map>

#include "lib/base/quoting.h"

namespace safehouse {
namespace {

// Every shell reads this line alike. It asks the daemon, so it runs only on a press of Tab.
constexpr std::string_view kListFeatures =
    R"sh(command safehouse policy list --json 2>/dev/null | )sh"
    R"sh(sed -nE 's/^."name":"([^"]*)","kind":"(feature|agent|app)".*/\1/p')sh";

// The fixed words in "read|write TARGET", "[ID|last]" or "open|off". Placeholders are upper case.
Strings FixedChoices(std::string_view usage) {
  std::string first(usage.substr(0, usage.find(' ')));
  std::erase_if(first, [](char c) { return c == '[' || c == ']'; });
  Strings choices = SplitList(first, '|');
  std::erase_if(choices, [](const std::string& word) {
    return word != ToLower(word) || word.starts_with('-') || word.starts_with('=');
  });
  return choices;
}

bool TakesSeparateValue(const Option& option) {
  return !option.value.empty() && !option.value.starts_with("[=");
}

std::pair<std::string, std::string> GroupAndVerb(const Command& command) {
  const size_t space = command.name.find(' ');
  return {std::string(command.name.substr(0, space)),
          space == std::string_view::npos ? "" : std::string(command.name.substr(space + 1))};
}

// For each run of command words, such as "" or "policy" or "policy check": what may follow.
std::map<std::string, Strings> WordsByContext(const std::vector<Command>& commands) {
  std::map<std::string, Strings> words;
  for (const Command& command : commands) {
    const auto [group, verb] = GroupAndVerb(command);
    if (!Contains(words[""], group)) words[""].push_back(group);
    if (!verb.empty()) words[group].push_back(verb);
    Strings own = FixedChoices(command.operands);
    own.emplace_back("--help");
    for (const Option& option : command.options) own.push_back(Cat("--", option.name));
    if (command.is_group_default) words[group].insert(words[group].end(), own.begin(), own.end());
    words[std::string(command.name)] = std::move(own);
  }
  return words;
}

std::string CaseArm(const std::string& label, const Strings& words) {
  return Cat("    ", ShellQuote(label), ") printf '%s\\n' ", ShellJoin(words), " ;;\n");
}

// bash and zsh share these. _safehouse_candidates takes the words before the cursor.
std::string CandidateFunctions(const std::vector<Command>& commands) {
  std::string code = "_safehouse_words() {\n  case $1 in\n";
  code += Cat("    *' --enable') ", kListFeatures, " ;;\n");
  for (const auto& [context, words] : WordsByContext(commands)) code += CaseArm(context, words);
  for (const Command& command : commands) {
    for (const Option& option : command.options) {
      if (!TakesSeparateValue(option)) continue;
      code += CaseArm(Cat(command.name, " --", option.name), FixedChoices(option.value));
    }
  }
  return code + R"sh(    *) return 1 ;;
  esac
}
_safehouse_candidates() {
  local context='' word='' longer=''
  for word in "$@"; do
    [ "$word" = -- ] && return
    longer=${context:+$context }$word
    case $word in -*) ;; *) _safehouse_words "$longer" >/dev/null && context=$longer ;; esac
  done
  case $word in -*) _safehouse_words "$context $word" && return ;; esac
  _safehouse_words "$context"
}
)sh";
}

}  // namespace

std::string FishQuote(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) {
    if (c == '\'' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + "'";
}

std::string BashCompletions(const std::vector<Command>& commands) {
  return CandidateFunctions(commands) + R"sh(_safehouse_complete() {
  local typed=${COMP_WORDS[COMP_CWORD]} word
  COMPREPLY=()
  if [[ ${COMP_WORDS[COMP_CWORD - 1]} == -- ]]; then
    while IFS= read -r word; do COMPREPLY+=("$word"); done < <(compgen -c -- "$typed")
    return
  fi
  for word in $(_safehouse_candidates "${COMP_WORDS[@]:1:COMP_CWORD-1}"); do
    if [[ $word == "$typed"* && ($word != -* || $typed == -*) ]]; then COMPREPLY+=("$word"); fi
  done
}
complete -o default -F _safehouse_complete safehouse
)sh";
}

std::string ZshCompletions(const std::vector<Command>& commands) {
  return CandidateFunctions(commands) + R"sh(_safehouse_complete() {
  local -a found
  local dashes=${words[(i)--]}
  if ((dashes < CURRENT)); then
    shift $dashes words
    ((CURRENT -= dashes))
    _normal
    return
  fi
  found=($(_safehouse_candidates "${(@)words[2,CURRENT-1]}"))
  [[ $PREFIX == -* ]] || found=(${found:#-*})
  compadd -a found || _files
}
if (($+functions[compdef])); then compdef _safehouse_complete safehouse; fi
)sh";
}

std::string FishCompletions(const std::vector<Command>& commands) {
  std::string code = R"sh(function _safehouse_in
    set -l typed (commandline -opc)
    not contains -- -- $typed
    and string match -q -- "$argv *" "$typed[2..-1] "
end
function _safehouse_at
    set -l typed (commandline -opc)
    test "$typed[2..-1]" = "$argv"
end
complete -c safehouse -e
)sh";
  code += Cat("function _safehouse_features\n    ", kListFeatures, "\nend\n");
  const auto when = [](std::string_view test, std::string_view words) {
    return Cat("complete -c safehouse -n ", FishQuote(Cat(test, " ", words)));
  };
  Strings groups;
  for (const Command& command : commands) {
    const auto [group, verb] = GroupAndVerb(command);
    if (!verb.empty() && !Contains(groups, group)) {
      code += Cat(when("_safehouse_at", ""), " -f -a ", group, "\n");
      groups.push_back(group);
    }
    code += Cat(when("_safehouse_at", verb.empty() ? "" : group), " -f -a ",
                verb.empty() ? group : verb, " -d ", FishQuote(command.summary), "\n");
    if (const Strings choices = FixedChoices(command.operands); !choices.empty()) {
      code +=
          Cat(when("_safehouse_at", command.name), " -f -a ", FishQuote(Join(choices, " ")), "\n");
    }
    for (const Option& option : command.options) {
      code += Cat(when("_safehouse_in", command.name), " -l ", option.name, " -d ",
                  FishQuote(option.help));
      const Strings choices =
          option.name == "enable" ? Strings{"(_safehouse_features)"} : FixedChoices(option.value);
      if (TakesSeparateValue(option)) {
        code += choices.empty() ? " -r" : Cat(" -x -a ", FishQuote(Join(choices, " ")));
      }
      code += '\n';
    }
  }
  return code;
}

}  // namespace safehouse
