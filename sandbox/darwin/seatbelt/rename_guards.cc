#include "sandbox/darwin/seatbelt/rename_guards.h"

#include "lib/base/paths.h"
#include "lib/policy/rules.h"
#include "sandbox/darwin/seatbelt/ancestors.h"
#include "sandbox/darwin/seatbelt/path_filters.h"

namespace safehouse::seatbelt {
namespace {

struct GuardedNames {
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

void GuardDeny(const v1::FileRule& deny, GuardedNames& guarded) {
  InsertWithAncestors(LastFixedDirectory(deny), guarded.unmovable);
  InsertWithAncestors(LastFixedDirectory(deny), guarded.never_links);
  // A missing ancestor could be built elsewhere, contents and all, and renamed into place.
  if (deny.locked()) InsertWithAncestors(LastFixedDirectory(deny), guarded.uncreatable);
  const bool only_writes = !Denies(deny, v1::ACCESS_READ | v1::ACCESS_CONNECT);
  // Such as git's hooks, whose folders would keep every clone from being deleted.
  if (only_writes && deny.pattern().find("**") != std::string::npos) return;
  for (const std::string& pattern : PatternAncestors(deny.pattern())) {
    guarded.unmovable_directories.push_back(JustTheName(deny.path(), pattern));
  }
  if (!only_writes && !Denies(deny, v1::ACCESS_READ | v1::ACCESS_WRITE)) {
    v1::FileRule& sockets =
        guarded.unmovable_sockets.emplace_back(JustTheName(deny.path(), deny.pattern()));
    sockets.set_only_itself(deny.only_itself());
  }
}

void GuardGrant(const v1::FileRule& allow, const v1::Policy& policy, GuardedNames& guarded) {
  const bool writable = Allows(allow, v1::ACCESS_WRITE);
  const bool chosen = !IsBuiltIn(allow.origin());
  if (writable || chosen) InsertWithAncestors(allow.path(), guarded.never_links);
  if (!writable) return;
  InsertWithAncestors(LastFixedDirectory(allow), guarded.unmovable);
  // A granted file must stay replaceable by rename, and a module's lock directory removable.
  if (allow.pattern().empty() &&
      (chosen || allow.is_directory() || allow.path() == policy.workdir())) {
    guarded.unmovable_directories.push_back(JustTheName(allow.path()));
  }
}

std::vector<v1::FileRule> AsRules(const std::set<std::string>& paths) {
  std::vector<v1::FileRule> rules;
  rules.reserve(paths.size());
  for (const std::string& path : paths) rules.push_back(JustTheName(path));
  return rules;
}

}  // namespace

Statements RenameGuardStatements(const v1::Policy& policy,
                                 const std::function<bool(const v1::FileRule&)>& may_be_written) {
  GuardedNames guarded;
  for (const v1::FileRule& rule : policy.files()) {
    if (rule.only_if_secret()) continue;
    if (Denies(rule, kDenyAll)) GuardDeny(rule, guarded);
    if (Allows(rule, v1::ACCESS_READ | v1::ACCESS_WRITE)) GuardGrant(rule, policy, guarded);
  }
  Statements statements;
  const auto deny = [&](const Strings& operations, const std::vector<v1::FileRule>& rules,
                        std::string_view type = {}) {
    RuleList needed;
    for (const v1::FileRule& rule : rules) {
      if (may_be_written(rule)) needed.push_back(&rule);
    }
    // The folders above a deny keep filters of their own, as the deny does.
    Forms filters = RuleFilters(needed, [&](const v1::FileRule& rule) {
      return IsStrictlyWithin(rule.path(), policy.home()) &&
             !guarded.unmovable.contains(rule.path());
    });
    for (Form& filter : filters) {
      if (!type.empty()) filter = AllOf({std::move(filter), Call("vnode-type", {Symbol(type)})});
    }
    if (!filters.empty()) statements.push_back(Deny(operations, std::move(filters)));
  };
  deny({"file-write-unlink"}, AsRules(guarded.unmovable));
  deny({"file-write-unlink"}, guarded.unmovable_directories, "DIRECTORY");
  deny({"file-write-unlink"}, guarded.unmovable_sockets, "DIRECTORY");
  deny({"file-write-unlink", "file-link"}, guarded.unmovable_sockets, "SOCKET");
  deny({"file-write-create"}, AsRules(guarded.uncreatable));
  deny({"file-write-create"}, AsRules(guarded.never_links), "SYMLINK");
  return statements;
}

}  // namespace safehouse::seatbelt
