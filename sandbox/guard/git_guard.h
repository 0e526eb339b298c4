#pragma once

#include <string_view>

#include "safehouse/v1/policy.pb.h"
#include "sandbox/guard/git_config.h"

// Ordinary git has to write its own configuration, so a rule by name cannot protect it. These
// judge the content instead: could it make the user's own git run a program later?
namespace safehouse {

inline constexpr std::string_view kGitSource = "builtin:git";

enum class GitFile {
  kOther,
  kConfig,           // config or config.worktree
  kCommonDirectory,  // commondir, which says where the config and the hooks are
};

// True inside a guarded git directory, or inside any `.git` of the project.
bool IsInGuardedGit(const v1::Policy& policy, std::string_view path);

GitFile ClassifyGitFile(const v1::Policy& policy, std::string_view path);

// True if `content` is what git itself writes into a linked worktree's commondir, at `path`.
bool IsOrdinaryCommonDirectory(std::string_view path, std::string_view content);

// True for the link that is made in a new repository, and removed, to see whether links work.
bool IsGitLinkProbe(std::string_view path, std::string_view target);

// True for the folder with which `git refs migrate` starts. Git deletes the old refs before it
// moves the new ones in, and that move would be refused.
bool StartsRefMigration(const v1::Policy& policy, std::string_view path);

// The settings that `after` has and `before` lacks, less those known to run nothing. A key that
// we do not know counts as unsafe. `file` is where the configuration lives.
GitConfig UnsafeGitSettings(const v1::Policy& policy, std::string_view file,
                            const GitConfig& before, const GitConfig& after);

// True if git-rebase-todo has an `exec` line.
bool RebasePlanRunsCommands(std::string_view todo);

}  // namespace safehouse
