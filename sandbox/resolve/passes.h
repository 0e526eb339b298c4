#pragma once

#include "safehouse/v1/copies.pb.h"
#include "sandbox/resolve/git_layout.h"
#include "sandbox/resolve/resolution_draft.h"

// The passes of resolution, each in a *_rules.cc. prepare.cc states their order.
namespace safehouse {

// The defaults grant /tmp and the like, but HOME stays closed wherever it lies.
void KeepHomeClosed(ResolutionDraft& draft);

// On WSL, keeps each Windows drive closed under any grant that does not name it or something in it.
// The drive as a whole, since a deny inside would miss the same name in another letter case.
// Refuses a workdir that was not named and holds a Windows profile or Windows itself.
Result<> ResolveWindowsDrives(ResolutionDraft& draft);

// Grants what ordinary git needs outside the workdir, and protects what would make the user's own
// git run a program later.
void ResolveGit(ResolutionDraft& draft, const GitLayout& layout, const Strings& siblings);

// Where a team forbids git-hooks, nothing reopens the rules that ResolveGit has made.
void LockGitGuards(ResolutionDraft& draft);

// Locks what governs sessions: every daemon's state, the configuration, the service files,
// Safehouse's programs, and each file that this launch read as policy or environment.
Result<> ResolveSelf(ResolutionDraft& draft);

struct UnfollowedLink {
  std::string link;
  std::string target;
  bool planted = false;  // as against leading to all of HOME
};
using UnfollowedLinks = std::vector<UnfollowedLink>;

// The kernel judges a path once its links are resolved, so a rule that leads through a link needs
// a twin for the target. A restriction always gets one. A grant gets one only if no session could
// have made the link.
UnfollowedLinks ResolveLinks(ResolutionDraft& draft);

// Of those whose targets no later pass has opened.
void WarnOfUnfollowedLinks(ResolutionDraft& draft, const UnfollowedLinks& links);

// These three open what the user's own set-up names. The first takes the links that a dotfile
// manager leaves inside granted folders, and gives each target the rules that hold at its link.
class Follower;
void FollowDotfileLinks(Follower& follower);
// The paths in the settings files that modules list under `files.follow`.
void FollowSettings(Follower& follower);
// The folders on PATH, and the paths in the variables that modules list under `env.settings`.
void FollowVariables(Follower& follower);
// Closes the secrets in each folder that a module's `if_secret` rule names with `itself`.
void SurveySettingsFolders(Follower& follower);

// Refuses what the daemon could not see that a team forbids: a grant that meets a lock through a
// link, one of git's hooks, and a secret with no host left.
Result<> RefuseLockedGrants(const ResolvedPolicy& resolution);

// Does the same for a team's trial, as an objection, and follows the links in its paths.
void ResolveTrial(ResolutionDraft& draft);

// The binding of each secret that the launch asks for. A team's binding counts only where the
// member has accepted its hosts, so no set can send a stored value somewhere new.
Result<std::vector<v1::SecretBinding>> ChooseSecrets(ResolutionDraft& draft);

// Adds to the allowlist the servers that the `approved` URLs really lead to, by the user's own
// `insteadOf` and ssh aliases. No file counts that a session could have written.
void AllowRenamedRemotes(ResolutionDraft& draft, const Strings& approved);

// Finds the command, and lets it be read wherever it is installed. If the policy lists commands,
// works out the files that those stand for.
void ResolveCommand(ResolutionDraft& draft);

// On Linux /tmp and the like are the session's own. Where something of the host's is shown inside
// one, the whole top-level folder that holds it is left out of the default grant and judged like
// the rest of the host.
void ResolvePrivateTrees(ResolutionDraft& draft);

// Finds the files that pattern and content denies name, and closes what cannot be searched.
void ResolveSecrets(ResolutionDraft& draft);

// Shows the copy in the project's place or, on macOS, moves the rules to the copy's own path.
void ResolveCopy(ResolutionDraft& draft, const v1::CopyInfo& info);

// Grants `folder` in place of the private trees, and closes other sessions' folders.
void ResolveSessionFolder(ResolutionDraft& draft, const SessionFolder& folder);

}  // namespace safehouse
