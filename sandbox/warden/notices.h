#pragma once

#include <string>
#include <string_view>

#include "sandbox/warden/session.h"

// Some tools hide a refusal and exit with 0, so the user is told at once.
namespace safehouse {

// Rewords the `denial` of a file in a git directory, so that its fix is `command`, run in that
// repository. Says so on the terminal, once for each fix. `command` is empty if none is known.
void TellOfMissingHooks(const Session& session, std::string_view command, v1::Denial& denial);

// For a platform where the warden sees no refusal. git-lfs marks the configuration of a repository
// when it is first used there, so call this when `config_path` has changed.
void NoticeLfsWithoutHooks(Session& session, const std::string& config_path);

// ssh passes over settings that it cannot read, and then goes to another host or as another user.
void TellIfSshLacksSettings(const Session& session, const v1::Denial& denial);

// lsof and fuser find nothing, and say nothing, for a port or a file that is held outside.
void TellIfProgramIsBlind(const Session& session, std::string_view program);

}  // namespace safehouse
