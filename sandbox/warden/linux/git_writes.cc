#include "sandbox/warden/linux/git_writes.h"

#include <array>
#include <atomic>
#include <set>
#include <thread>

#include "lib/base/files.h"
#include "sandbox/guard/git_guard.h"
#include "sandbox/guard/git_hooks.h"
#include "sandbox/linux/processes.h"
#include "sandbox/warden/notices.h"

namespace safehouse {
namespace {

constexpr int kMaxOpenPipes = 32;
constexpr size_t kMaxHookBytes = 4096;

struct SuppliedFiles {
  std::atomic<int> open_pipes = 0;
  std::mutex mutex;  // held while a hook is made, so that the file watcher never sees half of one
  std::set<ino_t> hooks;
};

SuppliedFiles& Supplied() {
  static auto& supplied = *new SuppliedFiles;  // threads outlive main
  return supplied;
}

// Calls `finish` on a thread of its own with all that was written, once the pipe is closed.
template <typename Finish>
UniqueFd Collect(Finish finish) {
  std::array<int, 2> ends{};
  if (Supplied().open_pipes >= kMaxOpenPipes || pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  UniqueFd writer(ends[1]);
  try {
    std::thread([reader = UniqueFd(ends[0]), finish = std::move(finish)] {
      const Result<std::string> content = ReadAll(reader.get(), kMebibyte);
      finish(content ? std::optional(*content) : std::nullopt);
      --Supplied().open_pipes;
    }).detach();
  } catch (const std::system_error&) {
    return {};
  }
  ++Supplied().open_pipes;
  return writer;
}

// Half a harmless file need not be harmless.
bool Fill(const UniqueFd& file, std::string_view content) {
  if (WriteAll(file.get(), content)) return true;
  [[maybe_unused]] const int emptied = ftruncate(file.get(), 0);
  return false;
}

// The inode of the hook at `path`, if that is one of git-lfs.
std::optional<ino_t> FindLfsHook(const SessionContext& context, const std::string& path) {
  const UniqueFd file = context.OpenOnHost(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
      !IsLfsHook(path, ReadAll(file.get(), kMaxHookBytes).value_or(""))) {
    return std::nullopt;
  }
  return status.st_ino;
}

bool SupplyLfsHook(const SessionContext& context, const std::string& path,
                   std::string_view content) {
  if (!IsLfsHook(path, content)) return false;
  const std::lock_guard lock(Supplied().mutex);
  const UniqueFd file = context.OpenOnHost(path, O_WRONLY | O_CREAT | O_EXCL, 0755);
  // The hook of another release does the same, so it can stay.
  if (!file) return FindLfsHook(context, path).has_value();
  struct stat status {};
  if (!Fill(file, content) || fstat(file.get(), &status) != 0) return false;
  Supplied().hooks.insert(status.st_ino);
  return true;
}

std::string InstallCommandOf(pid_t thread, const std::string& hook) {
  return CommandToInstallHook(hook, SplitList(ReadProcFile(thread, "cmdline"), '\0'),
                              ReadLink(Cat("/proc/", thread, "/cwd")).value_or("/"));
}

UniqueFd OfferHook(SessionContext& context, pid_t thread, const Operand& hook) {
  // The name only chooses between a refusal now and one later. Git copies hooks from the user's
  // template, and would abandon a whole clone over one.
  Actor actor = ActorOf(thread);
  if ((actor.name != "git-lfs" && actor.name != "git") ||
      (hook.type != 0 && !FindLfsHook(context, hook.path))) {
    return {};
  }
  context.writes.BeforeChange(thread, {FileAction::kCreate, {hook.path, S_IFREG}});
  return Collect([&context, path = hook.path, actor = std::move(actor),
                  command = InstallCommandOf(thread, hook.path)](const auto& content) {
    if (content && SupplyLfsHook(context, path, *content)) return;
    v1::Denial denial = context.session.Explain(v1::OPERATION_WRITE, path);
    TellOfMissingHooks(context.session, command, denial);
    context.session.Record(actor, "create", std::move(denial));
  });
}

UniqueFd OfferNewConfig(SessionContext& context, pid_t thread, const std::string& path) {
  struct stat folder {};  // whose mode shows the caller's umask
  if (fstat(context.OpenOnHost(ParentOf(path)).get(), &folder) != 0) return {};
  context.writes.BeforeChange(thread, {FileAction::kCreate, {path, S_IFREG}});
  // It must be there at once: libgit2 only creates it in place, and then replaces it as git does.
  UniqueFd file = context.OpenOnHost(path, O_WRONLY | O_CREAT | O_EXCL, folder.st_mode & 0666);
  if (!file) return {};
  return Collect([&context, thread, path, file = std::move(file)](const auto& content) {
    const FileOperation write{FileAction::kWrite, {path, S_IFREG}, {}, content};
    if (context.Authorize(thread, "write", write).error == 0 && content) Fill(file, *content);
  });
}

}  // namespace

UniqueFd OfferCheckedWrite(SessionContext& context, pid_t thread, const Operand& file) {
  const v1::Policy& policy = context.session.policy();
  const bool is_new_config =
      file.type == 0 && ClassifyGitFile(policy, file.path) == GitFile::kConfig;
  if ((!is_new_config && !IsGitHook(policy, file.path)) ||
      context.mounts.KindAt(file.path) == v1::Mount::PRIVATE) {
    return {};
  }
  if (context.session.CanWrite(file.path)) {
    return is_new_config ? OfferNewConfig(context, thread, file.path) : UniqueFd();
  }
  const bool is_only_guarded = context.session.WithEvaluator(
      [&](const Evaluator& evaluator) { return IsClosedOnlyAsHook(evaluator, file.path); });
  return is_only_guarded ? OfferHook(context, thread, file) : UniqueFd();
}

bool IsSuppliedHook(const SessionContext& context, const std::string& path) {
  if (!IsGitHook(context.session.policy(), path)) return false;
  const std::lock_guard lock(Supplied().mutex);
  const std::optional<ino_t> inode = FindLfsHook(context, path);
  return inode && Supplied().hooks.contains(*inode);
}

void AdviseOnGitHooks(const SessionContext& context, pid_t thread, const FileOperation& operation,
                      v1::Denial& denial) {
  if (denial.operation() != v1::OPERATION_WRITE) return;
  const Session& session = context.session;
  const std::string path = denial.target();
  const auto hooks_path = [](std::string_view text) {
    return FindGitSetting(ParseGitConfig(text).value_or(GitConfig()), "core.hookspath");
  };
  if (ClassifyGitFile(session.policy(), path) == GitFile::kConfig) {
    const std::optional<std::string> wanted = hooks_path(operation.content.value_or(""));
    if (wanted && wanted != hooks_path(operation.replaced_content)) {
      TellOfMissingHooks(session, CommandToSetHooksPath(*wanted), denial);
    }
    return;
  }
  const bool makes_folder = operation.action == FileAction::kCreate && BaseName(path) == "hooks";
  const bool is_hook = session.WithEvaluator([&](const Evaluator& evaluator) {
    return IsClosedOnlyAsHook(evaluator, makes_folder ? JoinPath(path, "hook") : path);
  });
  // The user's `core.hooksPath` may be anywhere.
  if (!is_hook && (BaseName(path) != "pre-push" || ActorOf(thread).name != "git-lfs")) return;
  const std::string command = InstallCommandOf(thread, path);
  // Some tools first remove the old hook, but `rm` installs nothing.
  if (operation.action != FileAction::kDelete || !command.empty()) {
    TellOfMissingHooks(session, command, denial);
  }
}

}  // namespace safehouse
