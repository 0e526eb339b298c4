#pragma once

#include <linux/types.h>

#include <optional>
#include <set>
#include <string>

#include "lib/base/path_resolution.h"
#include "sandbox/linux/observed_calls.h"
#include "sandbox/warden/linux/session_context.h"
#include "sandbox/warden/syscalls/path_shortcuts.h"
#include "sandbox/warden/syscalls/thread_directories.h"

namespace safehouse {

// What becomes of an observed call.
struct Answer {
  bool proceed = true;  // to the kernel, which has the last word
  int error = 0;
};
inline constexpr Answer kProceed{true, 0};
inline constexpr Answer kRefused{false, EACCES};

// The syscall handler's judgement of calls that name files. A call on a name that does not exist,
// or that would fail anyway, is no denial.
class FileCallHandler {
 public:
  FileCallHandler(SessionContext& context, Descriptors private_trees)
      : context_(context), private_trees_(std::move(private_trees)) {}

  Answer Judge(pid_t thread, const ObservedCall& call, const __u64* arguments);
  Answer JudgeSocket(pid_t thread, const std::string& name, bool binding);

  // Once the exec has been let through.
  void RecordNewProgram();

  bool saw_writes() const { return saw_writes_; }

 private:
  using Target = std::optional<ResolvedPath>;

  // A path as a call gave it, and the directory that it starts from.
  struct Name {
    std::string base;
    std::string text;
  };

  std::optional<Name> NameFrom(int directory, std::string text) const;
  std::optional<Name> ReadName(PathArgument argument) const;
  // Empty where the syscall handler cannot tell, or has no say: /proc, /dev and the like.
  Target Resolve(const std::optional<Name>& name, LastLink last) const;
  Target ResolveArgument(PathArgument argument, LastLink last) const;
  PathNode Probe(const std::string& path) const;

  Answer JudgeOpen(const ObservedCall& call);
  Answer JudgeRead(const Target& target, v1::Operation operation, std::string_view action);
  Answer JudgeExecute(const ObservedCall& call);
  Answer JudgeChange(const Target& target, std::string_view action);
  Answer JudgeRemoval(const Target& target, std::string_view action);
  Answer JudgeNew(const Target& target, std::string_view action, mode_t type);
  Answer JudgeMove(const ObservedCall& call);
  Answer Provide(const std::string& path, std::string_view action, mode_t type);
  Answer DenyIf(std::string_view action, std::optional<v1::Denial> denial);
  bool IsMissingInside(const std::string& path) const;
  LastLink LastLinkFor(const ObservedCall& call) const;

  SessionContext& context_;
  Descriptors private_trees_;
  PathShortcuts shortcuts_{context_};
  mutable ThreadDirectories directories_;
  pid_t thread_ = 0;
  const __u64* arguments_ = nullptr;
  std::set<std::string> programs_;
  std::string new_program_;
  std::set<std::string> own_sockets_;
  bool saw_writes_ = false;
};

}  // namespace safehouse
