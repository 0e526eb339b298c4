#include "lib/base/paths.h"
#include "lib/policy/rules.h"
#include "sandbox/darwin/seatbelt/ancestors.h"
#include "sandbox/darwin/seatbelt/compiler.h"
#include "sandbox/darwin/seatbelt/services.h"

namespace safehouse {

std::vector<v1::FileRule> ImpliedSeatbeltRules(const v1::Policy& policy,
                                               const SeatbeltOptions& options) {
  std::vector<v1::FileRule> rules;
  const auto grant = [&](uint32_t access, std::string_view path, std::string_view reason,
                         const std::string& pattern = {}) -> v1::FileRule& {
    // Layer 0 is before every deny, so that none is reopened.
    v1::FileRule& rule = rules.emplace_back(
        MakeRule(v1::FileRule::ALLOW, access, path, 0, MakeOrigin("builtin:seatbelt", reason)));
    rule.set_pattern(pattern);
    rule.set_only_itself(true);
    return rule;
  };
  grant(kGrantRead, "/", "Every program opens the root directory as it starts");
  grant(kGrantWrite, "/dev/ptmx", "Makes new terminals");
  grant(v1::ACCESS_STAT, "/dev", "Finding a terminal's name", "ttys*");
  if (!options.terminal.empty()) grant(kGrantWrite, options.terminal, "The session's terminal");
  if (seatbelt::HasOpenNetwork(policy)) {
    grant(kGrantConnect, seatbelt::kResolverSocket, "Resolves host names");
  }
  for (const std::string& directory : {policy.workdir(), options.temporary_directory}) {
    // Seatbelt cannot tell who made a socket, and HOME is full of other programs' sockets.
    if (directory.empty() || IsWithin(policy.home(), directory)) continue;
    grant(v1::ACCESS_CONNECT, directory, "Sockets that the session makes").set_only_itself(false);
  }

  std::set<std::string> on_the_way;
  std::set<std::pair<std::string, std::string>> matched_on_the_way;
  const auto note = [&](const v1::FileRule& rule) {
    if (rule.effect() != v1::FileRule::ALLOW) return;
    const std::string_view path = rule.path();
    seatbelt::InsertWithAncestors(rule.pattern().empty() ? ParentOf(path) : path, on_the_way);
    for (std::string& pattern : seatbelt::PatternAncestors(rule.pattern())) {
      matched_on_the_way.emplace(path, std::move(pattern));
    }
  };
  std::for_each(policy.files().begin(), policy.files().end(), note);
  std::for_each(rules.begin(), rules.end(), note);
  for (const char* link : {"/etc", "/tmp", "/var"}) seatbelt::InsertWithAncestors(link, on_the_way);
  for (const v1::Link& link : policy.links())
    seatbelt::InsertWithAncestors(link.path(), on_the_way);
  on_the_way.insert(options.inherited_files.begin(), options.inherited_files.end());

  constexpr std::string_view kOnTheWay = "On the way to a granted path";
  for (const std::string& path : on_the_way) grant(v1::ACCESS_STAT, path, kOnTheWay);
  for (const auto& [path, pattern] : matched_on_the_way) {
    grant(v1::ACCESS_STAT, path, kOnTheWay, pattern);
  }
  return rules;
}

}  // namespace safehouse
