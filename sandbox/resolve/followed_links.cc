#include "lib/policy/agent_rules.h"
#include "lib/policy/pattern.h"
#include "lib/policy/rules.h"
#include "sandbox/resolve/follower.h"
#include "sandbox/resolve/passes.h"
#include "sandbox/resolve/temporary_rules.h"

namespace safehouse {
namespace {

constexpr size_t kMaxLinkFolders = 48;

// Adds what is left of `pattern` for the names under `relative`; an empty one matches them all.
void RebasePattern(std::string_view pattern, std::string_view relative, bool only_itself,
                   Strings& rest) {
  if (relative.empty() || (pattern.empty() && !only_itself)) {
    if (!Contains(rest, pattern)) rest.emplace_back(pattern);
    return;
  }
  const auto head = [](std::string_view path) { return path.substr(0, path.find('/')); };
  const auto tail = [&](std::string_view path) {
    return path.substr(std::min(head(path).size() + 1, path.size()));
  };
  if (head(pattern) == "**") {
    RebasePattern(tail(pattern), relative, only_itself, rest);
    RebasePattern(pattern, tail(relative), only_itself, rest);
  } else if (!pattern.empty() && MatchesName(head(pattern), head(relative))) {
    RebasePattern(tail(pattern), tail(relative), only_itself, rest);
  }
}

// ResolveLinks has done this for the rules that start at the link or under it.
void CarryRulesOver(ResolutionDraft& draft, const std::string& link, const ResolvedPath& target) {
  for (int i = 0, count = draft.policy().files_size(); i < count; ++i) {
    const v1::FileRule& rule = draft.policy().files(i);
    if (rule.effect() == v1::FileRule::ALLOW || rule.effect() == v1::FileRule::QUIET ||
        !IsStrictlyWithin(link, rule.path())) {
      continue;
    }
    Strings patterns;
    Strings left_out;
    const std::string_view relative = RelativeTo(link, rule.path());
    RebasePattern(rule.pattern(), relative, rule.only_itself(), patterns);
    for (const std::string& except : rule.except())
      RebasePattern(except, relative, false, left_out);
    for (const std::string& pattern : patterns) {
      if (Contains(left_out, "") || (target.type != S_IFDIR && !pattern.empty())) continue;
      const bool holds_already = pattern.starts_with("**") && pattern == rule.pattern() &&
                                 IsWithin(target.path, rule.path()) && rule.except().empty();
      if (holds_already) continue;
      v1::FileRule twin = rule;
      twin.set_path(target.path);
      twin.set_pattern(pattern);
      twin.mutable_except()->Assign(left_out.begin(), left_out.end());
      twin.set_is_directory(false);
      twin.set_via_link(true);
      draft.Add(std::move(twin));
    }
  }
}

// Agents save a linked file by renaming a new one that they make beside its target.
void AllowSavingBeside(ResolutionDraft& draft, const std::string& file) {
  const std::string_view name = BaseName(file);
  if (Contains(name, '*') || !draft.evaluator().CanWrite(file)) return;
  for (const std::string& pattern : {Cat(name, ".tmp"), Cat(name, ".tmp.*"), Cat(name, ".*.tmp"),
                                     Cat(name, ".lock"), Cat(".tmp*")}) {
    v1::FileRule rule = MakeRule(v1::FileRule::ALLOW, kGrantWrite, ParentOf(file), layer::kAgent,
                                 MakeOrigin(kFollowSource, "A linked file is saved through this"));
    rule.set_pattern(pattern);
    rule.set_only_itself(true);
    rule.set_via_link(true);
    draft.Add(std::move(rule));
  }
}

// A link that has led to the same place since it was the user's own is theirs still, whoever made
// it last. So `stow -R` may run beside a session.
void VouchForKnownLinks(Follower& follower, const std::string& root,
                        const std::vector<ResolvedPath::Hop>& links) {
  const std::string subject = "links " + root;
  const Strings known = follower.memory().Recall(subject);
  Strings trusted;
  for (const ResolvedPath::Hop& link : links) {
    const std::string fact = Cat(link.path, "\n", link.target);
    if (!Contains(known, fact) && !follower.Doubts(link.path).empty()) continue;
    follower.Vouch(link);
    trusted.push_back(fact);
  }
  std::sort(trusted.begin(), trusted.end());
  follower.memory().Remember(subject, std::move(trusted));
}

// Looks at the top of `root` and, in an agent's folder, one level into its watched folders. It goes
// deeper only for a user who is seen to link files, and then takes only links that mirror their own
// path, as Stow's do: one that came with a downloaded skill may lead anywhere.
std::vector<ResolvedPath::Hop> FindDotfileLinks(const ResolutionDraft& draft,
                                                const std::string& root, bool is_agents) {
  std::vector<ResolvedPath::Hop> links;
  std::vector<std::pair<std::string, int>> folders{{root, 0}};
  const int free_depth = is_agents ? 1 : 0;
  for (size_t i = 0; i < folders.size() && i < kMaxLinkFolders; ++i) {
    const auto [folder, depth] = folders[i];
    if (depth > free_depth && links.empty()) break;
    const auto entries = ListDirectory(folder).value_or(std::vector<DirectoryEntry>());
    if (depth > 0 && Contains(Mapped(entries, &DirectoryEntry::name), ".git")) continue;
    for (const DirectoryEntry& entry : entries) {
      if (entry.type != S_IFDIR && entry.type != S_IFLNK) continue;
      std::string path = JoinPath(folder, entry.name);
      if (entry.type == S_IFLNK) {
        std::string target = draft.Probe(path).link_target;
        if (depth <= free_depth || target.ends_with(path.substr(root.size()))) {
          links.push_back({std::move(path), std::move(target)});
        }
      } else if (depth < 3 && entry.name != ".git" && !entry.name.ends_with("plugins") &&
                 (!is_agents || draft.evaluator().FindMark(v1::FileRule::WATCH, path) != nullptr)) {
        folders.emplace_back(std::move(path), depth + 1);
      }
    }
  }
  return links;
}

void FollowLinksIn(Follower& follower, const std::string& root, bool is_agents) {
  ResolutionDraft& draft = follower.draft();
  const Evaluator& evaluator = draft.evaluator();
  std::vector<ResolvedPath::Hop> links = FindDotfileLinks(draft, root, is_agents);
  if (is_agents) VouchForKnownLinks(follower, root, links);
  for (const auto& [link, text] : links) {
    // Most links in ~/.local/bin lead to a tool that is granted already.
    if (!is_agents && evaluator.CanRead(NormalizePath(text, ParentOf(link)))) continue;
    const ResolvedPath target = draft.Resolve(link);
    const std::string inside = target.type == S_IFDIR ? AnyNameIn(link) : link;
    if (target.type == 0 || !GrantsOnHost(evaluator, v1::ACCESS_READ, inside)) continue;
    NamedPath named{link, NamedPath::Use::kFileOrTree, Cat("the link ", follower.Shown(link))};
    if (is_agents && evaluator.CanWrite(inside)) {
      const bool is_watched = evaluator.FindMark(v1::FileRule::WATCH, inside) != nullptr;
      named.use = is_watched ? NamedPath::Use::kOwnSettings : NamedPath::Use::kOwnData;
    }
    if (follower.Open(named)) CarryRulesOver(draft, link, target);
  }
}

bool IsAgentsFolder(const v1::Policy& policy, const v1::FileRule& grant) {
  return grant.layer() == layer::kAgent && Allows(grant, v1::ACCESS_WRITE) &&
         std::any_of(policy.files().begin(), policy.files().end(), [&](const v1::FileRule& rule) {
           return rule.effect() == v1::FileRule::WATCH && IsWithin(rule.path(), grant.path());
         });
}

}  // namespace

void FollowDotfileLinks(Follower& follower) {
  ResolutionDraft& draft = follower.draft();
  const v1::Policy& policy = draft.policy();
  const std::string_view settings = ParentOf(draft.options().locations.config_directory);
  const Strings programs{JoinPath(policy.home(), "bin"), JoinPath(policy.home(), ".local/bin")};
  std::set<std::string> seen;
  for (int i = 0, count = policy.files_size(); i < count; ++i) {
    const v1::FileRule& rule = policy.files(i);
    if (!Allows(rule, v1::ACCESS_READ) || !rule.pattern().empty() || rule.only_itself() ||
        rule.layer() >= layer::kWorkdir || Allows(rule, kAccessPrivate | kAccessAboveProject) ||
        (rule.layer() != layer::kAgent && !IsStrictlyWithin(rule.path(), settings) &&
         !Contains(programs, rule.path())) ||
        draft.LacksFolder(rule.path())) {
      continue;
    }
    const ResolvedPath& folder = draft.Followed(rule.path());
    const bool is_agents = folder.type == S_IFDIR && IsAgentsFolder(policy, rule);
    // An agent's folder that is itself a link has a twin, if it is to be followed.
    if (folder.type != S_IFDIR || (is_agents && !folder.links.empty()) ||
        (!is_agents && rule.layer() == layer::kAgent && Allows(rule, v1::ACCESS_WRITE)) ||
        !draft.evaluator().CanRead(folder.path) || !seen.insert(folder.path).second) {
      continue;
    }
    FollowLinksIn(follower, folder.path, is_agents);
  }
  // Also for a link that a rule names, such as ~/.claude.json.
  for (int i = 0, count = policy.files_size(); i < count; ++i) {
    const v1::FileRule& rule = policy.files(i);
    if (rule.via_link() && rule.layer() == layer::kAgent && Allows(rule, v1::ACCESS_WRITE) &&
        rule.pattern().empty() && draft.Probe(rule.path()).type == S_IFREG &&
        !draft.evaluator().CanWrite(ParentOf(rule.path())) && seen.insert(rule.path()).second) {
      AllowSavingBeside(draft, rule.path());
    }
  }
}

}  // namespace safehouse
