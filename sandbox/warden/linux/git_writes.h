#pragma once

#include "sandbox/warden/linux/session_context.h"

// Two kinds of guarded file are written in place by ordinary tools: the hooks of git-lfs, and the
// first configuration of a new repository. The session never gets a descriptor of either. It writes
// into a pipe, and the warden makes the file if the bytes prove harmless. So a call that is raced
// gains nothing.
namespace safehouse {

// The pipe for `thread` to have in place of `file`, which it is opening to write. Empty if the
// call is to be decided as usual.
UniqueFd OfferCheckedWrite(SessionContext& context, pid_t thread, const Operand& file);

// True for a hook that was made that way, and is unchanged.
bool IsSuppliedHook(const SessionContext& context, const std::string& path);

// If `operation` was refused for installing git's hooks, says how to finish that outside.
void AdviseOnGitHooks(const SessionContext& context, pid_t thread, const FileOperation& operation,
                      v1::Denial& denial);

}  // namespace safehouse
