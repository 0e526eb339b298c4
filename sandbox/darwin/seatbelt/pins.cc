#include "sandbox/darwin/seatbelt/pins.h"

#include "lib/base/paths.h"
#include "lib/policy/rules.h"
#include "sandbox/darwin/seatbelt/ancestors.h"
#include "sandbox/darwin/seatbelt/path_filters.h"

namespace safehouse::seatbelt {
namespace {

struct PinnedNames {
  std::set<std::string> unmovable;
  std::set<std::string> uncreatable;
  std::set<std::string> never_links;
  std::vector<v1::FileRule> unmovable_directories;
  std::vector<v1::FileRule> unmovable_sockets;
};

v1::FileRule JustTheName(std::string_view path, const std::string& pattern = {}) {
  v1::FileRule rule = MakeRule(v1::FileRule::DENY, kDenyWrite, path, 0, {});
  rule.set_pattern(pattern);
  rule.set_only_itself(true);
  return rule;
}

std::string_view LastFixedDirectory(const v1::FileRule& rule) {
  return rule.pattern().empty() ? ParentOf(rule.path()) : std::string_view(rule.path());
}

void PinDeny(const v1::FileRule& deny, PinnedNames& pinned) {
  InsertWithAncestors(LastFixedDirectory(deny), pinned.unmovable);
  InsertWithAncestors(LastFixedDirectory(deny), pinned.never_links);
  // A missing ancestor could be built elsewhere, contents and all, and renamed into place.
  if (deny.locked()) InsertWithAncestors(LastFixedDirectory(deny), pinned.uncreatable);
  if (!Denies(deny, v1::ACCESS_READ | v1::ACCESS_CONNECT)) return;
  for (const std::string& pattern : PatternAncestors(deny.pattern())) {
    pinned.unmovable_directories.push_back(JustTheName(deny.path(), pattern));
  }
  if (!Denies(deny, v1::ACCESS_READ | v1::ACCESS_WRITE)) {
    v1::FileRule& sockets =
        pinned.unmovable_sockets.emplace_back(JustTheName(deny.path(), deny.pattern()));
    sockets.set_only_itself(deny.only_itself());
  }
}

void PinGrant(const v1::FileRule& allow, const v1::Policy& policy, PinnedNames& pinned) {
  const bool writable = Allows(allow, v1::ACCESS_WRITE);
  const bool chosen = !IsBuiltIn(allow.origin());
  if (writable || chosen) InsertWithAncestors(allow.path(), pinned.never_links);
  if (!writable) return;
  InsertWithAncestors(LastFixedDirectory(allow), pinned.unmovable);
  // A granted file must stay replaceable by rename, and a module's lock directory removable.
  if (allow.pattern().empty() &&
      (chosen || allow.is_directory() || allow.path() == policy.workdir())) {
    pinned.unmovable_directories.push_back(JustTheName(allow.path()));
  }
}

std::vector<v1::FileRule> AsRules(const std::set<std::string>& paths) {
  std::vector<v1::FileRule> rules;
  rules.reserve(paths.size());
  for (const std::string& path : paths) rules.push_back(JustTheName(path));
  return rules;
}

}  // namespace

Statements PinStatements(const v1::Policy& policy,
                         const std::function<bool(const v1::FileRule&)>& may_be_written) {
  PinnedNames pinned;
  for (const v1::FileRule& rule : policy.files()) {
    if (rule.only_if_secret()) continue;
    if (Denies(rule, kDenyAll)) PinDeny(rule, pinned);
    if (Allows(rule, v1::ACCESS_READ | v1::ACCESS_WRITE)) PinGrant(rule, policy, pinned);
  }
  Statements statements;
  const auto deny = [&](const Strings& operations, const std::vector<v1::FileRule>& rules,
                        std::string_view type = {}) {
    Forms filters;
    for (const v1::FileRule& rule : rules) {
      if (!may_be_written(rule)) continue;
      Forms parts{RuleFilter(rule)};
      if (!type.empty()) parts.push_back(Call("vnode-type", {Symbol(type)}));
      filters.push_back(AllOf(std::move(parts)));
    }
    if (!filters.empty()) statements.push_back(Deny(operations, std::move(filters)));
  };
  deny({"file-write-unlink"}, AsRules(pinned.unmovable));
  deny({"file-write-unlink"}, pinned.unmovable_directories, "DIRECTORY");
  deny({"file-write-unlink"}, pinned.unmovable_sockets, "DIRECTORY");
  deny({"file-write-unlink", "file-link"}, pinned.unmovable_sockets, "SOCKET");
  deny({"file-write-create"}, AsRules(pinned.uncreatable));
  deny({"file-write-create"}, AsRules(pinned.never_links), "SYMLINK");
  return statements;
}

}  // namespace safehouse::seatbelt
