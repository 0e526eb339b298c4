#pragma once

#include <linux/types.h>

#include <atomic>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "lib/base/path_resolution.h"
#include "sandbox/linux/observed_calls.h"
#include "sandbox/warden/linux/session_context.h"
#include "sandbox/warden/linux/view_server.h"
#include "sandbox/warden/syscalls/hidden_paths.h"
#include "sandbox/warden/syscalls/path_shortcuts.h"
#include "sandbox/warden/syscalls/thread_directories.h"

namespace safehouse {

// What becomes of an observed call.
struct Answer {
  bool proceed = true;  // to the kernel, which has the last word
  int error = 0;
  int file = -1;  // what an open returns; whoever sends the answer closes it
  bool close_on_exec = false;
};
inline constexpr Answer kProceed{true, 0};
inline constexpr Answer kRefuseCall{false, EACCES};

// A set that threads share, and that stops growing at a limit.
class SeenNames {
 public:
  // True if it has been added now.
  bool Add(const std::string& name) {
    const std::lock_guard lock(mutex_);
    return names_.size() < 10'000 && names_.insert(name).second;
  }
  bool Has(const std::string& name) const {
    const std::lock_guard lock(mutex_);
    return names_.contains(name);
  }

 private:
  mutable std::mutex mutex_;
  std::set<std::string> names_;
};

// What the threads of the syscall handler share.
struct FileCallState {
  Descriptors private_trees;
  SeenNames programs{};
  SeenNames own_sockets{};
  ViewServer views{};
  std::atomic<bool> saw_writes = false;
};

// Turns one thread's share of the calls that name files into file operations. A call on a name that
// does not exist, or that would fail anyway, is no denial.
class FileCallHandler {
 public:
  FileCallHandler(SessionContext& context, FileCallState& state, HiddenPaths& hidden)
      : context_(context), state_(state), hidden_(hidden) {}

  Answer Judge(pid_t thread, const ObservedCall& call, const __u64* arguments);
  Answer JudgeSocket(pid_t thread, const std::string& name, bool binding);
  // After Judge has let the call through: records what a team's trial would have refused of it.
  void PutToTrial(const ObservedCall& call);

 private:
  using Target = std::optional<ResolvedPath>;

  // A path as a call gave it, and the directory that it starts from.
  struct Name {
    int directory;
    std::string base;
    std::string text;
  };

  std::optional<Name> NameFrom(int directory, std::string text) const;
  // `earlier` is another name of the same call, whose directory need not be looked up again.
  std::optional<Name> ReadName(PathArgument argument,
                               const std::optional<Name>& earlier = {}) const;
  // Empty where the syscall handler cannot tell, or has no say: /proc, /dev and the like.
  Target Resolve(const std::optional<Name>& name, LastLink last) const;
  Target ResolveArgument(PathArgument argument, LastLink last) const;
  PathNode Probe(const std::string& path) const;

  Answer Authorize(std::string_view label, const FileOperation& operation);
  Answer JudgeExisting(const Target& target, FileAction action, std::string_view label);
  Answer JudgeNew(const Target& target, std::string_view label, mode_t type,
                  std::optional<std::string> link_target = {});
  Answer JudgeOpen(const ObservedCall& call);
  uint64_t OpenFlags(const ObservedCall& call) const;
  void PutToTrial(v1::Operation operation, std::string_view label, const std::string& path);
  Answer JudgeAccess(const ObservedCall& call);
  std::optional<Answer> OfferView(const std::string& path, uint64_t flags);
  bool HideFromUpwardSearch(const std::string& path, std::string_view label);
  Answer JudgeExecute(const ObservedCall& call);
  Answer JudgeMove(const ObservedCall& call);
  Answer ProvideIfUnbound(const std::string& path, std::string_view label, mode_t type);
  void NoteIfHidden(const std::optional<Name>& name, const Target& target, v1::Operation operation,
                    std::string_view label);
  bool IsMissingInside(const std::string& path) const;
  bool HasFlag(const ObservedCall& call, uint64_t flag) const;
  Target ResolveFirst(const ObservedCall& call) const;

  SessionContext& context_;
  FileCallState& state_;
  HiddenPaths& hidden_;
  PathShortcuts shortcuts_{context_};
  mutable ThreadDirectories directories_;
  pid_t thread_ = 0;
  const __u64* arguments_ = nullptr;
};

}  // namespace safehouse
