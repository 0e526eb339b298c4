#pragma once

#include "warden/change_reporter.h"
#include "warden/linux/live_mounts.h"
#include "warden/secret_tracker.h"

namespace safehouse {

// What the FUSE server, the observer and the sentinel share.
struct Watch {
  Watch(Session& guarded, bool has_fuse)
      : session(guarded), mounts(guarded, has_fuse), secrets(guarded), changes(guarded) {}

  // `thread` is about to write `path`, which the rules allow.
  void NoteWriteIntent(pid_t thread, const std::string& path);

  void Refuse(pid_t thread, std::string_view action, v1::Denial denial);
  void Refuse(pid_t thread, std::string_view action, v1::Operation operation,
              std::string_view path);

  // Whether `thread` may create `path`, which does not exist yet.
  bool MayCreate(pid_t thread, const std::string& path, mode_t type);

  Session& session;
  LiveMounts mounts;
  SecretTracker secrets;
  ChangeReporter changes;
};

}  // namespace safehouse
