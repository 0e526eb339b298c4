#include "sandbox/gateway/wire/machine_lists.h"

namespace safehouse::gateway {

Strings SearchDomainsIn(std::string_view resolv_conf) {
  Strings domains;
  for (const std::string_view line : SplitLines(resolv_conf)) {
    std::string spaced(line);
    std::replace(spaced.begin(), spaced.end(), '\t', ' ');
    if (!spaced.starts_with("search ") && !spaced.starts_with("domain ")) continue;
    for (const std::string& word : SplitList(spaced.substr(spaced.find(' ')), ' ')) {
      if (const auto domain = ParseHostName(word)) domains.push_back(*domain);
    }
  }
  return domains;
}

bool MatchesNoProxy(std::string_view entry, const Endpoint& endpoint) {
  if (entry.starts_with("*.")) entry.remove_prefix(1);
  if (entry.starts_with('.')) entry.remove_prefix(1);
  const auto listed = ParseEndpoint(entry, endpoint.port);
  return entry == "*" ||
         (listed && listed->port == endpoint.port &&
          (listed->host == endpoint.host || MatchesHost(Cat("*.", listed->host), endpoint.host)));
}

}  // namespace safehouse::gateway
