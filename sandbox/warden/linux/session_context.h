#pragma once

#include "sandbox/warden/linux/live_mounts.h"
#include "sandbox/warden/watcher/change_reporter.h"
#include "sandbox/warden/watcher/secret_tracker.h"

namespace safehouse {

// What the FUSE server, the syscall handler and the file watcher share.
struct SessionContext {
  SessionContext(Session& guarded, bool has_fuse)
      : session(guarded), mounts(guarded, has_fuse), secrets(guarded), changes(guarded) {}

  // `thread` is about to change `path`, which the rules allow.
  void NoteWriteIntent(pid_t thread, std::string_view action, const std::string& path);

  // The session is about to give `path` the content of another file.
  void NoteReplacement(const std::string& path) { secrets.NoteWriteIntent(path); }

  // True if a deny names something under `path`. A link or a ready-made folder there would bring
  // that name into being unjudged.
  bool LeadsToDeniedName(const std::string& path) const;

  void Refuse(pid_t thread, std::string_view action, v1::Denial denial);
  void Refuse(pid_t thread, std::string_view action, v1::Operation operation,
              std::string_view path);

  // The record of the refusal, if `path` must not be a link.
  std::optional<v1::Denial> CheckLink(const std::string& path) const;

  // Whether `thread` may create `path`, which does not exist yet.
  bool MayCreate(pid_t thread, const std::string& path, mode_t type);

  Session& session;
  LiveMounts mounts;
  SecretTracker secrets;
  ChangeReporter changes;
};

}  // namespace safehouse
