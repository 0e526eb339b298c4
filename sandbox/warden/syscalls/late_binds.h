#pragma once

#include "sandbox/warden/linux/session_context.h"

// The binds that the syscall handler adds after the launch, just before a call needs them.
namespace safehouse {

// A granted name that did not exist at launch has no mount. It is made and bound on first use, so
// that HOME gets no folders for tools that are never run. The policy's own names only: the call
// says when, and never what. The caller has checked that the session may create `path`.
bool CreateAndBind(SessionContext& context, const std::string& path, mode_t type);

// Without FUSE a granted file is bound, and the bind keeps the old file when the host replaces it.
void RebindIfReplaced(SessionContext& context, const std::string& path);

// `thread` is about to connect to `socket`. If its server has restarted, the new one is bound.
void NoteUseOfSocket(SessionContext& context, pid_t thread, const v1::Mount& socket);

}  // namespace safehouse
