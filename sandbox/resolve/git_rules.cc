#include "sandbox/resolve/git_rules.h"

#include "lib/base/quoting.h"
#include "lib/policy/features.h"
#include "lib/policy/layers.h"
#include "sandbox/guard/git_guard.h"
#include "sandbox/resolve/git_settings.h"
#include "sandbox/resolve/launch_history.h"
#include "sandbox/resolve/passes.h"
#include "sandbox/resolve/project_secrets.h"
#include "sandbox/resolve/temporary_rules.h"

namespace safehouse {
namespace {

v1::FileRule GuardRule(v1::FileRule::Effect effect, std::string_view path,
                       std::string_view reason) {
  v1::Origin origin = MakeOrigin(kGitSource, reason);
  origin.set_lifted_by(std::string(NameOf(Feature::kGitHooks)));
  return MakeRule(effect, kDenyWrite, path, layer::kWorkdir, origin);
}

void AddPatternRule(ResolutionDraft& draft, v1::FileRule rule, std::string_view pattern) {
  rule.set_pattern(std::string(pattern));
  // The last two come with a new repository, and git runs neither.
  for (const char* skipped :
       {"**/node_modules", "**/site-packages", "**/hooks/*.sample", "**/hooks/docs.url"}) {
    rule.add_except(skipped);
  }
  // Only in a git directory do these names mean anything. Elsewhere they could hold a repository.
  const std::string git = rule.path() == draft.policy().workdir() ? "**/.git/" : "";
  rule.add_except(git + "objects");
  // A branch may have any name.
  if (rule.effect() == v1::FileRule::DENY) {
    for (const char* refs : {"heads", "remotes", "tags"})
      rule.add_except(Cat(git, "**/refs/", refs));
  }
  draft.Add(std::move(rule));
}

// Whether a change to one of these matters depends on its content, which the warden reads.
void WatchGitFiles(ResolutionDraft& draft, const std::string& root) {
  v1::FileRule rule = GuardRule(v1::FileRule::WATCH, root, "It tells git what to run");
  rule.set_only_itself(true);
  for (const char* name :
       {"config", "config.worktree", "commondir", "HEAD", ".git", "hooks", "git-rebase-todo"}) {
    AddPatternRule(draft, rule, Cat("**/", name));
  }
}

// These are usually tracked, and a checkout has to be able to change them.
void WatchWhatGitRuns(ResolutionDraft& draft, const std::string& path, const std::string& worktree,
                      std::string_view named_by) {
  if (IsWithin(worktree, path) || !draft.evaluator().CanWrite(path)) return;
  v1::FileRule rule = GuardRule(v1::FileRule::WATCH, path, "Git runs it, or what it names");
  rule.mutable_origin()->set_source(Cat(kGitSource, " ", named_by));
  draft.Add(std::move(rule));
}

// Only a repository's root brings its git directory.
void WarnIfBelowRepository(ResolutionDraft& draft) {
  const v1::Policy& policy = draft.policy();
  for (std::string_view folder = ParentOf(policy.workdir()); !IsWithin(policy.home(), folder);
       folder = ParentOf(folder)) {
    const std::string dot_git = JoinPath(folder, ".git");
    if (draft.Probe(dot_git).type == 0) continue;
    if (GrantsOnHost(draft.evaluator(), v1::ACCESS_READ, dot_git)) return;
    draft.mutable_policy().set_enclosing_repository(std::string(folder));
    return draft.Warn(
        Cat("git will not work here: its repository is ", folder, ", above the workdir"),
        "to grant all of it, run with --repo");
  }
}

void GuardGitDirectory(ResolutionDraft& draft, const std::string& directory,
                       const std::string& worktree) {
  draft.mutable_policy().add_git_directories(directory);
  if (HasFeature(draft.policy(), Feature::kGitHooks)) return;
  draft.Add(GuardRule(v1::FileRule::DENY, JoinPath(directory, "hooks"), "Git runs these"));
  draft.Add(GuardRule(v1::FileRule::DENY, JoinPath(directory, "commondir"),
                      "It would send git to other hooks and configuration"));
  for (const char* hooks :
       {"modules/**/hooks/*", "worktrees/*/hooks/*", "worktrees/*/modules/**/hooks/*"}) {
    AddPatternRule(draft, GuardRule(v1::FileRule::DENY, directory, "Git runs these"), hooks);
  }
  if (!IsWithin(directory, draft.policy().workdir())) WatchGitFiles(draft, directory);
  for (const GitSetting& setting : ReadGitConfig(JoinPath(directory, "config"))) {
    const bool is_hooks = setting.Key() == "core.hookspath";
    if (!is_hooks && !(setting.section.starts_with("include") && setting.name == "path")) continue;
    const std::string path = NormalizePath(ExpandHome(setting.value, draft.policy().home()),
                                           is_hooks ? worktree : directory);
    WatchWhatGitRuns(draft, path, worktree, setting.Key());
  }
  const std::string hooks = JoinPath(directory, "hooks");
  for (const DirectoryEntry& hook : ListDirectory(hooks).value_or(std::vector<DirectoryEntry>())) {
    if (hook.type != S_IFLNK) continue;
    WatchWhatGitRuns(draft, draft.Resolve(JoinPath(hooks, hook.name)).path, worktree, "hook");
  }
}

// What is closed in this worktree is closed in the others.
void GrantSiblings(ResolutionDraft& draft, const Strings& siblings) {
  const v1::Policy& policy = draft.policy();
  std::vector<const v1::FileRule*> denies;
  for (const v1::FileRule& rule : policy.files()) {
    if (Denies(rule, v1::ACCESS_READ) && IsWithin(rule.path(), policy.workdir())) {
      denies.push_back(&rule);
    }
  }
  // A session could pass off any folder that it was lent as a worktree. Of those, only the pointer
  // opens, so that git does not prune the real ones.
  Strings pointers =
      Mapped(siblings, [](const std::string& root) { return JoinPath(root, ".git"); });
  std::erase_if(pointers,
                [&](const std::string& path) { return draft.Probe(path).type != S_IFREG; });
  const Strings doubted =
      SessionMayHaveWrittenAmong(draft.options().locations.state_directory, pointers);
  for (const std::string& sibling : siblings) {
    const std::string pointer = JoinPath(sibling, ".git");
    draft.Add(MakeRule(v1::FileRule::ALLOW, kGrantRead,
                       Contains(doubted, pointer) ? pointer : sibling, layer::kBase,
                       MakeOrigin(kGitSource, "Another worktree of this repository")));
    for (const v1::FileRule* deny : denies) {
      v1::FileRule copy = *deny;
      copy.set_path(JoinPath(sibling, RelativeTo(deny->path(), policy.workdir())));
      draft.Add(std::move(copy));
    }
  }
}

}  // namespace

void ResolveGit(ResolutionDraft& draft, const GitLayout& layout, const Strings& siblings) {
  const std::string workdir = draft.policy().workdir();
  const std::string& common = layout.common_directory;
  GrantSiblings(draft, siblings);
  if (layout.has_pointer_file) {
    v1::FileRule pointer =
        GuardRule(v1::FileRule::DENY, JoinPath(workdir, ".git"), "It says where git is");
    pointer.set_only_itself(true);
    draft.Add(std::move(pointer));
  }
  const std::string& unconfirmed = layout.unconfirmed_directory;
  if (!unconfirmed.empty() && GrantsOnHost(draft.evaluator(), v1::ACCESS_WRITE, unconfirmed) &&
      draft.Probe(JoinPath(unconfirmed, "HEAD")).type != 0) {
    GuardGitDirectory(draft, unconfirmed, workdir);
  } else if (layout.may_be_forged) {
    draft.Warn("a session in this folder may have written .git, so what it names is not granted",
               Cat("if you mean ", ShellQuote(unconfirmed),
                   ", end the sessions here and run `touch .git`"));
  } else if (layout.has_pointer_file && common.empty()) {
    draft.Warn(".git names a directory that does not point back here, so it is not granted",
               "run `git worktree repair`, or grant that directory with --add-dirs");
  }
  if (!common.empty() && !IsWithin(common, workdir)) {
    draft.Add(MakeRule(v1::FileRule::ALLOW, kGrantWrite, common, layer::kBase,
                       MakeOrigin(kGitSource, "The git directory of this checkout")));
  }
  if (common.empty() && !layout.has_pointer_file && !workdir.empty()) WarnIfBelowRepository(draft);
  if (!common.empty()) GuardGitDirectory(draft, common, workdir);
  for (const v1::PathOption& added : draft.options().request.paths()) {
    const std::string directory = JoinPath(added.path(), ".git");
    if (added.kind() == v1::PathOption::WRITE && draft.Probe(directory).type == S_IFDIR &&
        !Contains(draft.policy().git_directories(), directory)) {
      GuardGitDirectory(draft, directory, added.path());
    }
  }
  if (!workdir.empty() && !HasFeature(draft.policy(), Feature::kGitHooks)) {
    // Repositories made or cloned inside the project.
    v1::FileRule nested = GuardRule(v1::FileRule::DENY, workdir, "Git runs these");
    // The project's own has rules by name, and need not be searched.
    if (common == JoinPath(workdir, ".git")) nested.add_except(".git");
    for (const char* name : {"hooks/*", "commondir", "modules/**/hooks/*", "worktrees/*/hooks/*",
                             "worktrees/*/modules/**/hooks/*"}) {
      AddPatternRule(draft, nested, Cat("**/.git/", name));
    }
    WatchGitFiles(draft, workdir);
  }
}

std::string GitExcludes(const ResolvedPolicy& resolution, const SettingsReader& read_on_host) {
  const v1::Policy& policy = resolution.policy();
  std::set<std::string_view> named(resolution.matches().begin(), resolution.matches().end());
  for (const v1::FileRule& rule : policy.files()) {
    if (Denies(rule, v1::ACCESS_READ) && IsWithin(rule.path(), policy.workdir())) {
      named.insert(rule.path());
    }
  }
  std::string closed;
  for (const std::string_view path : named) {
    if (!resolution.evaluator().CanRead(path)) closed += GitExcludeLine(policy, path);
  }
  if (closed.empty() && !resolution.search_was_cut_short()) return {};
  const Locations& locations = resolution.options().locations;
  Strings configs = UserGitConfigFiles(locations);
  if (!policy.git_directories().empty()) configs.push_back(policy.git_directories(0) + "/config");
  // Only what the session may read: its copy of the result is readable too.
  const auto read_if_open = [&](const std::string& path) {
    const ResolvedPath& real = resolution.Followed(path);
    return real.type == S_IFREG && GrantsOnHost(resolution.evaluator(), v1::ACCESS_READ, real.path)
               ? read_on_host(HostPath(resolution.redirects(), real.path))
               : "";
  };
  const GitConfig settings = ReadGitSettings(configs, policy, read_if_open);
  const std::optional<std::string> own = FindGitSetting(settings, "core.excludesfile");
  const std::string excludes =
      own ? NormalizePath(ExpandHome(*own, policy.home()), policy.workdir())
          : JoinPath(ParentOf(locations.config_directory), "git/ignore");
  return Cat(read_if_open(excludes), "\n", closed);
}

}  // namespace safehouse
