#include "cli/shell_init/callbacks.h"

#include <map>

#include "lib/ipc/daemon_client.h"
#include "lib/term/command.h"
#include "safehouse/v1/policies.pb.h"

namespace safehouse {
namespace {

using Offers = std::map<std::string, std::string>;  // words, and their descriptions

// The fixed words in "read|write TARGET", "[ID|last]" or "open|off". Placeholders are upper case.
Offers FixedChoices(std::string_view usage) {
  std::string first(usage.substr(0, usage.find(' ')));
  std::erase_if(first, [](char c) { return c == '[' || c == ']'; });
  Offers choices;
  for (const std::string& word : SplitList(first, '|')) {
    if (word == ToLower(word) && word != "--") choices[word] = "";
  }
  return choices;
}

Result<Offers> FeatureNames() {
  DaemonClient daemon = TRY(DaemonClient::Connect());
  const auto listed = TRY(daemon.Call<v1::ListPoliciesResponse>("safehouse.v1.Policies/List",
                                                                v1::ListPoliciesRequest()));
  Offers names;
  for (const v1::PolicySummary& policy : listed.policies()) {
    if (Contains(Split("feature agent app", ' '), policy.kind()))
      names[policy.name()] = policy.summary();
  }
  return names;
}

Offers OffersOf(const Command& command, const Strings& typed) {
  Offers offers = FixedChoices(command.operands);
  if (std::ranges::any_of(typed, [&](const std::string& word) { return offers.contains(word); }))
    offers.clear();
  offers["--help"] = "";
  for (const Option& option : command.options) {
    const std::string flag = Cat("--", option.name);
    offers[flag] = option.help;
    if (typed.back() != flag || option.value.empty() || option.value.starts_with("[=")) continue;
    return option.name == "enable" ? FeatureNames().value_or(Offers()) : FixedChoices(option.value);
  }
  return offers;
}

Offers OffersAfter(const Strings& typed) {
  Offers offers;
  if (typed.empty()) {
    for (const Command& command : AllCommands()) {
      offers[std::string(command.group())] = command.verb().empty() ? command.summary : "";
    }
    return offers;
  }
  const std::string_view second = typed.size() > 1 ? std::string_view(typed[1]) : "";
  for (const Command& command : CommandsNamed(typed[0].starts_with('-') ? "run" : typed[0])) {
    if (command.verb().empty() || command.verb() == second) return OffersOf(command, typed);
    if (command.is_group_default) offers.merge(OffersOf(command, typed));
    if (second.empty()) offers[std::string(command.verb())] = command.summary;
  }
  return offers;
}

}  // namespace

std::string Completions(std::string_view line) {
  const std::string_view start = line.substr(line.rfind(' ') + 1);
  const Strings typed = SplitList(line.substr(0, line.size() - start.size()), ' ');
  std::string text;
  for (const auto& [word, description] : Contains(typed, "--") ? Offers() : OffersAfter(typed)) {
    if (!word.starts_with(start) || (start.empty() && word.starts_with('-'))) continue;
    text += Cat(word, "\t", description, "\n");
  }
  return text;
}

std::string_view CompletionCode(std::string_view shell) {
  constexpr std::string_view kBash = R"sh(_safehouse_complete() {
  local IFS=' ' word
  COMPREPLY=()
  while IFS= read -r word; do COMPREPLY+=("${word%%$'\t'*}"); done < <(
    if [[ ${COMP_WORDS[COMP_CWORD - 1]} == -- ]]; then compgen -c -- "${COMP_WORDS[COMP_CWORD]}"; fi
    command safehouse shell-init --complete "${COMP_WORDS[*]:1:COMP_CWORD}")
}
complete -o default -F _safehouse_complete safehouse
)sh";
  constexpr std::string_view kZsh = R"sh(_safehouse_complete() {
  local -a found
  local dashes=${words[(i)--]}
  if ((dashes < CURRENT)); then
    shift $dashes words
    ((CURRENT -= dashes))
    _normal
    return
  fi
  found=($(command safehouse shell-init --complete "$words[2,CURRENT-1] $PREFIX" | cut -f1))
  compadd -a found || _files
}
if (($+functions[compdef])); then compdef _safehouse_complete safehouse; fi
)sh";
  constexpr std::string_view kFish = R"sh(function _safehouse_complete
    set -l typed (commandline -opc)
    set -l start (commandline -ct)
    command safehouse shell-init --complete "$typed[2..-1] $start" | string match '*'
end
complete -c safehouse -e
complete -c safehouse -n '_safehouse_complete >/dev/null' -f -a '(_safehouse_complete)'
)sh";
  return shell == "bash" ? kBash : shell == "zsh" ? kZsh : kFish;
}

}  // namespace safehouse
