#include "sandbox/warden/syscalls/hidden_paths.h"

#include <poll.h>
#include <sys/syscall.h>

#include <thread>

#include "lib/base/files.h"
#include "lib/policy/denials.h"
#include "sandbox/linux/processes.h"
#include "sandbox/resolve/launch_history.h"

namespace safehouse {
namespace {

constexpr size_t kMaxPaths = 100;
constexpr size_t kMaxArguments = 16;
constexpr int kPatienceMillis = 10'000;

void AwaitExit(pid_t pid) {
  const UniqueFd process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  pollfd wait{process.get(), POLLIN, 0};
  if (process) poll(&wait, 1, kPatienceMillis);
}

std::string LeftoversKey(const Session& session) {
  return "left in /tmp by " + session.policy().workdir();
}

// Agents ask tmux about their terminal when they start, and do without the answer.
bool IsTmuxQuery(pid_t thread) {
  const std::string line = ReadFile(Cat("/proc/", thread, "/cmdline")).value_or("");
  const std::vector<std::string_view> words = Split(line, '\0');
  return words.size() > 1 && BaseName(words[0]) == "tmux" &&
         (words[1].starts_with("show") || words[1] == "display-message");
}

}  // namespace

// Programs keep caches under fixed names in /tmp, and make them anew inside.
bool HiddenPaths::SessionHasItsOwn(const std::string& tree, const std::string& path) const {
  const auto folder = private_trees_.find(tree);
  return folder != private_trees_.end() &&
         FileType(std::string(PathComponents(RelativeTo(path, tree)).front()),
                  folder->second.get()) != 0;
}

bool HiddenPaths::WasLeftByLastSession(const std::string& path) {
  const std::lock_guard lock(mutex_);
  if (!left_before_) {
    const Session& session = context_.session;
    left_before_ =
        RecallSearch(session.setup().state_directory(), LeftoversKey(session)).value_or(Strings());
  }
  return Contains(*left_before_, path);
}

void HiddenPaths::RememberLeftovers() const {
  const auto folder = private_trees_.find("/tmp");
  if (folder == private_trees_.end()) return;
  const auto entries =
      ListDirectory(UniqueFd(openat(folder->second.get(), ".", O_RDONLY | O_CLOEXEC)));
  Strings paths;
  for (const DirectoryEntry& entry : entries.value_or(std::vector<DirectoryEntry>())) {
    if (entry.type == S_IFREG && paths.size() < kMaxPaths) {
      paths.push_back(JoinPath("/tmp", entry.name));
    }
  }
  if (paths.empty()) return;
  const Session& session = context_.session;
  (void)RememberSearch(session.setup().state_directory(), LeftoversKey(session), paths);
}

void HiddenPaths::Consider(pid_t thread, v1::Operation operation, std::string_view label,
                           const std::string& path, std::string_view program) {
  const v1::Mount::Kind kind = context_.mounts.KindAt(path);
  const bool is_device = kind == v1::Mount::SYSTEM && IsWithin(path, "/dev");
  if (is_device ? context_.session.CanWrite(path) : kind != v1::Mount::PRIVATE) return;
  const std::string tree = context_.mounts.Holding(path).path();
  if (tree == path || SessionHasItsOwn(tree, path)) return;
  const mode_t type = FileType(path);
  const bool is_there =
      (is_device ? type == S_IFCHR : type != 0) && access(path.c_str(), R_OK) == 0;
  if (!is_there && (program == "rm" || !WasLeftByLastSession(path))) return;
  // An argument may name a socket or a device too, and reading is of no use for either.
  if (is_device) operation = v1::OPERATION_WRITE;
  if (type == S_IFSOCK) operation = v1::OPERATION_CONNECT;
  if (type != S_IFSOCK && operation == v1::OPERATION_CONNECT) return;

  if (type == S_IFSOCK && IsTmuxQuery(thread)) {
    v1::Denial denial = context_.session.Explain(operation, path);
    denial.set_quiet(true);
    return context_.Refuse(thread, "query", std::move(denial));
  }

  const std::lock_guard lock(mutex_);
  if (seen_.size() >= kMaxPaths || !seen_.insert(path).second) return;
  Actor actor = ActorOf(thread);
  if (!program.empty()) actor.name = program;
  waiting_[path] = {actor, std::string(label), operation, tree};
  if (is_device || type == S_IFSOCK) return Settle(path);
  // The program may be about to make the file, and then it misses nothing.
  std::thread([this, path, pid = actor.pid] {
    AwaitExit(pid);
    Settle(path);
  }).detach();
}

void HiddenPaths::ConsiderArguments(pid_t thread, std::string_view program,
                                    const Strings& arguments) {
  if (context_.session.tier() == v1::TIER_LANDLOCK_ONLY) return;
  for (size_t index = 1; index <= kMaxArguments && index < arguments.size(); ++index) {
    std::string argument = arguments[index];
    if (argument.starts_with("--")) argument.erase(0, argument.find('=') + 1);
    if (!argument.starts_with('/')) continue;
    Consider(thread, v1::OPERATION_READ, "argument", NormalizePath(argument), program);
  }
}

void HiddenPaths::Settle(const std::string& path) {
  const std::lock_guard lock(mutex_);
  const auto entry = waiting_.extract(path);
  if (!entry || SessionHasItsOwn(entry.mapped().tree, path)) return;
  const Wish& wish = entry.mapped();
  Session& session = context_.session;
  v1::Denial denial = session.WithEvaluator([&](const Evaluator& evaluator) {
    return ExplainHiddenPath(evaluator, wish.operation, path, wish.tree, session.id());
  });
  if (FileType(path) == 0 && WasLeftByLastSession(path)) {
    denial.set_rule("an earlier session made this in its own /tmp, which went when it ended");
  }
  session.Record(wish.actor, wish.label, std::move(denial));
}

void HiddenPaths::SettleAll() {
  const std::lock_guard lock(mutex_);
  while (!waiting_.empty()) Settle(std::string(waiting_.begin()->first));
  RememberLeftovers();
}

}  // namespace safehouse
