#include "sandbox/resolve/link_rules.h"

#include "lib/base/platform.h"
#include "lib/base/quoting.h"
#include "lib/policy/agent_rules.h"
#include "lib/policy/rules.h"
#include "sandbox/resolve/launch_history.h"
#include "sandbox/resolve/passes.h"
#include "sandbox/resolve/temporary_rules.h"
#include "sandbox/resolve/tree_search.h"

namespace safehouse {
namespace {

struct LinkedRule {
  v1::FileRule twin;
  ResolvedPath resolved;
};

// The other platform's system folders mean nothing on this machine, and /dev and /proc are the
// back end's business.
bool IsWorthResolving(const v1::Policy& policy, const v1::FileRule& rule) {
  if (!IsBuiltIn(rule.origin()) || IsWithin(rule.path(), policy.home()) ||
      IsWithin(rule.path(), policy.workdir())) {
    return true;
  }
  return (policy.platform() == v1::PLATFORM_DARWIN) == kIsDarwin &&
         !IsWithin(rule.path(), "/dev") && !IsWithin(rule.path(), "/proc");
}

bool LiesInWritableFolder(const Evaluator& evaluator, const std::string& link) {
  struct stat status {};
  return GrantsOnHost(evaluator, v1::ACCESS_WRITE, ParentOf(link)) &&
         (lstat(link.c_str(), &status) != 0 || status.st_uid == getuid());
}

// As with a linked .editorconfig, or a CLAUDE.md that leads to AGENTS.md.
bool LeadsToItsLike(const v1::FileRule& rule, const ResolvedPath& target) {
  return BaseName(rule.path()) == BaseName(target.path) ||
         (rule.path().ends_with(".md") && target.path.ends_with(".md") && target.type == S_IFREG);
}

void AddGrantTwin(ResolutionDraft& draft, const LinkedRule& linked, bool planted,
                  UnfollowedLinks& unfollowed) {
  const std::string& target = linked.resolved.path;
  if (!planted && !(linked.twin.pattern().empty() && IsWithin(draft.policy().home(), target))) {
    draft.KeepLinks(linked.resolved);
    draft.Add(linked.twin);
  } else if (linked.resolved.type != 0) {
    unfollowed.push_back({linked.resolved.links[0].path, target, planted});
  }
}

// A pattern such as ~/.gitconfig* may match a link too. Deeper ones are not looked for.
void AddLinksMatchedByName(ResolutionDraft& draft, std::vector<LinkedRule>& grants) {
  std::vector<const v1::FileRule*> rules;
  for (const v1::FileRule& rule : draft.policy().files()) {
    if (rule.effect() == v1::FileRule::ALLOW && !rule.pattern().empty() &&
        rule.pattern().find("**") == std::string::npos && IsWorthResolving(draft.policy(), rule)) {
      rules.push_back(&rule);
    }
  }
  const auto on_match = [&](const std::string& path, mode_t type) {
    draft.mutable_matches().insert(path);
    for (const v1::FileRule* rule : rules) {
      if (type != S_IFLNK || !Matches(*rule, path)) continue;
      LinkedRule& linked = grants.emplace_back(LinkedRule{*rule, draft.Resolve(path)});
      linked.twin.clear_pattern();
      linked.twin.clear_except();
    }
    return false;
  };
  TreeSearch search(rules, draft.redirects(), {nullptr, on_match});
  search.AddRuleRoots();
  search.Run();
}

bool LeadsThrough(const LinkedRule& linked, const Strings& links) {
  return std::ranges::any_of(linked.resolved.links,
                             [&](const auto& link) { return Contains(links, link.path); });
}

// MayBePlanted, for all the links of `grants` at once. Points each twin at its target.
Strings FindPlantedLinks(const ResolutionDraft& draft, std::vector<LinkedRule>& grants) {
  Strings links;
  for (LinkedRule& linked : grants) {
    linked.twin.set_path(linked.resolved.path);
    linked.twin.set_via_link(true);
    for (const ResolvedPath::Hop& link : linked.resolved.links) {
      if (!Contains(links, link.path)) links.push_back(link.path);
    }
  }
  Strings planted = SessionMayHaveWrittenAmong(draft.options().locations.state_directory, links);
  const auto add_writable = [&](const Evaluator& evaluator) {
    for (const std::string& link : links) {
      if (LiesInWritableFolder(evaluator, link)) planted.push_back(link);
    }
  };
  add_writable(draft.evaluator());
  // A link may lie in a tree that is writable only through another link.
  std::optional<Evaluator> with_twins;
  for (const LinkedRule& linked : grants) {
    if (!Allows(linked.twin, v1::ACCESS_WRITE) || LeadsThrough(linked, planted)) continue;
    if (!with_twins) with_twins.emplace(draft.policy());
    with_twins->Add(linked.twin);
  }
  if (with_twins) add_writable(*with_twins);
  return planted;
}

}  // namespace

bool MayBePlanted(const ResolvedPolicy& resolution, const ResolvedPath& resolved) {
  return std::any_of(resolved.links.begin(), resolved.links.end(), [&](const auto& link) {
    return LiesInWritableFolder(resolution.evaluator(), link.path) ||
           SessionMayHaveWritten(resolution.options().locations.state_directory, link.path);
  });
}

Result<> RefuseLinksInCaches(const ResolvedPolicy& resolution) {
  for (const std::string& spelling : resolution.options().spellings) {
    if (!spelling.starts_with('/')) continue;
    const ResolvedPath& resolved = resolution.Followed(spelling);
    for (const ResolvedPath::Hop& link : resolved.links) {
      if (!LiesInWritableFolder(resolution.evaluator(), link.path)) continue;
      const v1::FileRule* rule = resolution.evaluator().Decide(v1::ACCESS_WRITE, link.path).rule;
      if (rule == nullptr || !Allows(*rule, v1::ACCESS_WRITE) || KeepsWriteHistory(*rule) ||
          IsWithin(resolved.path, rule->path()))
        continue;
      return Fail(Cat(link.path, " is a link in a folder that every session can write"),
                  Cat("if you mean its target, name that: ", ShellQuote(resolved.path)));
    }
  }
  return {};
}

UnfollowedLinks ResolveLinks(ResolutionDraft& draft) {
  std::vector<LinkedRule> grants;
  std::string_view without_links;
  for (int i = 0, count = draft.policy().files_size(); i < count; ++i) {
    const v1::FileRule& rule = draft.policy().files(i);
    // Each worktree brings dozens of rules for one path.
    if (rule.path() == without_links || !IsWorthResolving(draft.policy(), rule) ||
        draft.LacksFolder(rule.path())) {
      continue;
    }
    const ResolvedPath& resolved = draft.Followed(rule.path());
    if (resolved.links.empty()) {
      without_links = rule.path();
      continue;
    }
    if (rule.effect() == v1::FileRule::ALLOW) {
      if (!Allows(rule, kAccessAboveProject) || LeadsToItsLike(rule, resolved)) {
        grants.push_back({rule, resolved});
      }
      continue;
    }
    v1::FileRule twin = rule;
    twin.set_path(resolved.path);
    twin.set_via_link(true);
    draft.Add(std::move(twin));
    // The links themselves, so that none can be swapped for another.
    for (const ResolvedPath::Hop& link : resolved.links) {
      if (rule.effect() != v1::FileRule::DENY || link.path == rule.path()) continue;
      v1::FileRule pin =
          MakeRule(v1::FileRule::DENY, kDenyWrite, link.path, rule.layer(), rule.origin());
      pin.set_only_itself(true);
      pin.set_locked(rule.locked());
      const auto& files = draft.policy().files();
      const bool known = std::any_of(files.begin() + count, files.end(), [&](const auto& other) {
        return other.path() == link.path && other.locked() == rule.locked();
      });
      if (!known) draft.Add(std::move(pin));
    }
  }
  AddLinksMatchedByName(draft, grants);

  const Strings planted = FindPlantedLinks(draft, grants);
  UnfollowedLinks unfollowed;
  for (const LinkedRule& linked : grants) {
    AddGrantTwin(draft, linked, LeadsThrough(linked, planted), unfollowed);
  }
  for (const std::string& spelling : draft.options().spellings) {
    if (spelling.starts_with('/')) draft.KeepLinks(draft.Resolve(spelling));
  }
  return unfollowed;
}

void WarnOfUnfollowedLinks(ResolutionDraft& draft, const UnfollowedLinks& links) {
  for (const auto& [link, target, planted] : links) {
    if (GrantsOnHost(draft.evaluator(), v1::ACCESS_READ, target)) continue;
    draft.Warn(Cat("not following the link ", AbbreviateHome(link, draft.policy().home()),
                   planted ? ": a session could have made it" : ": it leads to all of HOME"),
               Cat("if you mean its target, grant that: ", ShellQuote(target)));
  }
}

}  // namespace safehouse
