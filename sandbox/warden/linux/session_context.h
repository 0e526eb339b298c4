#pragma once

#include <fcntl.h>

#include "sandbox/guard/file_operation.h"
#include "sandbox/warden/history/linux/write_tracker.h"
#include "sandbox/warden/linux/live_mounts.h"
#include "sandbox/warden/watcher/change_reporter.h"
#include "sandbox/warden/watcher/linux/secret_tracker.h"

namespace safehouse {

// A call on the policy file system is seen by both, in this order.
enum class Witness { kSyscallHandler, kPolicyFs };

// What the FUSE server, the syscall handler and the file watcher share.
struct SessionContext {
  SessionContext(Session& guarded, const Backend& owner)
      : session(guarded), backend(owner), mounts(guarded), secrets(guarded), changes(guarded) {}

  // Brings the rules for the operands up to date, decides, and records the refusal or the coming
  // change. `thread` is the caller, and `label` is the log's word for what it does.
  FileVerdict Authorize(pid_t thread, std::string_view label, const FileOperation& operation,
                        Witness witness = Witness::kSyscallHandler);

  // With the content of both files, where the decision needs it.
  FileOperation DescribeRename(Operand from, Operand to) const;

  // Records it, unless the current HeldCall takes it to ask about.
  void Refuse(pid_t thread, std::string_view label, v1::Denial denial);

  // The host's file behind the session's `path`. It follows no link.
  UniqueFd OpenOnHost(std::string_view path, int flags = O_PATH, mode_t mode = 0) const;

  Session& session;
  const Backend& backend;
  LiveMounts mounts;
  SecretTracker secrets;
  ChangeReporter changes;
  const UniqueFd host_root{open("/", O_PATH | O_DIRECTORY | O_CLOEXEC)};
  CommandTree commands{session};
  WriteTracker writes{session, commands, host_root.get()};
};

}  // namespace safehouse
