#include "sandbox/warden/watcher/linux/file_watcher.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

#include <array>
#include <chrono>
#include <cstring>

#include "lib/base/file_times.h"
#include "lib/base/files.h"
#include "lib/base/path_resolution.h"
#include "lib/policy/agent_rules.h"
#include "lib/policy/rules.h"
#include "lib/policy/rules_by_folder.h"
#include "sandbox/guard/git_guard.h"
#include "sandbox/resolve/launch_history.h"
#include "sandbox/warden/linux/git_writes.h"
#include "sandbox/warden/watchdog.h"

namespace safehouse {
namespace {

constexpr uint32_t kEvents = IN_CREATE | IN_MOVED_TO | IN_MOVED_FROM | IN_DELETE | IN_CLOSE_WRITE |
                             IN_ONLYDIR | IN_DONT_FOLLOW | IN_MASK_ADD;
constexpr size_t kMaxWatches = 50'000;
// Most commands that are done by then never needed a file watcher.
constexpr int kStartDelayMillis = 5;
constexpr int kBurstPauseMillis = 3;
constexpr SearchBudget kSlice{.directories = 64};
constexpr int64_t kClockTickMicros = 10'000;  // of the clock that stamps files
constexpr int kLastBatches = 1000;
constexpr SearchBudget kLastLook{.directories = 500};
// With a folder that it cannot watch, it searches again and again, for about a twentieth of the
// time.
constexpr int kRestPerSearch = 20;
constexpr std::chrono::seconds kShortestRest{1};
constexpr std::chrono::seconds kLongestRest{60};

using Clock = std::chrono::steady_clock;

// For poll.
int MillisUntil(Clock::time_point due) {
  if (due == Clock::time_point::max()) return -1;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(due - Clock::now());
  return static_cast<int>(std::max<int64_t>(left.count(), 0));
}

}  // namespace

FileWatcher::FileWatcher(SessionContext& context)
    : context_(context), stop_(eventfd(0, EFD_CLOEXEC)) {}

void FileWatcher::Stop() { eventfd_write(stop_.get(), 1); }

void FileWatcher::Finish(bool session_wrote) {
  context_.secrets.Finish();
  if (!search_ && !session_wrote) return;
  if (!search_) Begin();
  for (int batch = 0; batch < kLastBatches && ReadEvents();) ++batch;
  if (has_unwatched_folder_) SearchAgain();
  if (session_wrote) search_->Run(kLastLook);
  context_.changes.CheckIntents();
  RememberWhatWasFound();
}

void FileWatcher::Run() {
  std::array<pollfd, 2> waits{{{stop_.get(), POLLIN, 0}, {-1, POLLIN, 0}}};
  if (poll(waits.data(), 1, kStartDelayMillis) > 0) return;
  trees_.emplace(context_.session);
  Begin();
  Clock::time_point search_began = Clock::now();
  Clock::time_point search_due = Clock::time_point::max();
  Clock::duration rest{};  // unknown until the search ends
  for (bool searching = true;;) {
    waits[1].fd = inotify_.get();
    poll(waits.data(), waits.size(), searching ? 0 : MillisUntil(search_due));
    if (waits[0].revents != 0) return;
    ExitIfShortOfDescriptors();
    const bool had_events = waits[1].revents != 0;
    const bool has_more = had_events && ReadEvents();
    if (Clock::now() >= search_due) {
      search_began = Clock::now();
      rest = {};
      search_due = Clock::time_point::max();
      SearchAgain();
    }
    searching = !search_->Run(kSlice);
    ExitIfShortOfDescriptors();
    if (!searching && rest == Clock::duration()) {
      rest = std::clamp<Clock::duration>((Clock::now() - search_began) * kRestPerSearch,
                                         kShortestRest, kLongestRest);
    }
    if (has_unwatched_folder_ && !searching) search_due = std::min(search_due, Clock::now() + rest);
    // In a burst, being woken for each file would slow the program that writes them.
    if (had_events && !has_more && !searching) poll(waits.data(), 1, kBurstPauseMillis);
    if (searching || (seen_ == ChangeReporter::Seen::kLater && !rewalking_)) continue;
    seen_ = ChangeReporter::Seen::kLater;
    rewalking_ = false;
    RememberWhatWasFound();
  }
}

void FileWatcher::Begin() {
  inotify_.Reset(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  for (const v1::FileRule& rule : context_.session.policy().files()) {
    if (rule.effect() == v1::FileRule::DENY || rule.effect() == v1::FileRule::WATCH) {
      rules_.push_back(&rule);
    }
  }
  search_.emplace(rules_, context_.session.setup().redirects(),
                  TreeSearch::Visitor{
                      [this](const std::string& directory) { return WatchDirectory(directory); },
                      [this](const std::string& path, mode_t type) { return Inspect(path, type); },
                      [this](const std::string& folder) { CloseUnsearchable(folder); }});
  AddRoots();
}

void FileWatcher::SearchAgain() {
  if (!inotify_) inotify_.Reset(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  has_unwatched_folder_ = false;
  rewalking_ = true;
  AddRoots();
}

void FileWatcher::AddRoots() {
  const Session& session = context_.session;
  if (trees_) {
    for (const std::string& folder : trees_->Folders()) {
      if (inotify_add_watch(inotify_.get(), folder.c_str(), IN_MOVE_SELF | IN_MASK_ADD) < 0) {
        has_unwatched_folder_ |= errno != EACCES && errno != ENOENT;
      }
    }
    trees_->Check();
  }
  std::set<std::string> roots;
  const RulesByFolder by_folder(rules_);
  for (const v1::Mount& mount : session.setup().mounts()) {
    if (IsBind(mount) && by_folder.AnyStartsBelow(mount.path(), [](const auto&) { return true; })) {
      roots.insert(mount.path());
    }
  }
  for (const v1::FileRule* rule : rules_) {
    if (rule->effect() != v1::FileRule::WATCH || !session.CanWrite(RuleTarget(*rule))) continue;
    std::string folder(rule->pattern().empty() ? ParentOf(rule->path()) : rule->path());
    while (FileType(session.HostPathOf(folder)) == 0) folder = std::string(ParentOf(folder));
    roots.insert(folder);
  }
  if (!session.policy().workdir().empty()) search_->AddRoot(session.policy().workdir());
  for (const std::string& root : roots) search_->AddRoot(root);
}

bool FileWatcher::WatchDirectory(const std::string& directory) {
  const Session& session = context_.session;
  // The name stays closed, but its mask leaves with the folder.
  if (closed_folders_.contains(directory) && !session.CanWrite(directory))
    Protect(directory, S_IFDIR);
  if (!session.CanRead(directory) && !context_.mounts.HasMountAtOrBelow(directory)) return false;
  const int id =
      directories_.size() < kMaxWatches
          ? inotify_add_watch(inotify_.get(), session.HostPathOf(directory).c_str(), kEvents)
          : -1;
  if (id >= 0) {
    const Folder folder{directory, session.FindMark(v1::FileRule::WATCH, directory) != nullptr};
    const std::string before = std::exchange(directories_[id], folder).path;
    // Reached through a link, the folder has just lost the watch under its real name.
    has_unwatched_folder_ |= !before.empty() && before != directory;
    return before != directory || rewalking_;
  }
  const bool exhausted = !inotify_ || errno == ENOSPC || directories_.size() >= kMaxWatches;
  // Its mode may be put back in time for the listing, which would leave it with no watch.
  if (!exhausted && errno == EACCES) {
    CloseUnsearchable(directory);
    return false;
  }
  has_unwatched_folder_ = has_unwatched_folder_ || exhausted;
  if (exhausted && !std::exchange(reported_shortage_, true)) {
    ReportGap(directory,
              "out of inotify watches: a replaced file is masked again only after seconds",
              "raise fs.inotify.max_user_watches and max_user_instances, or run with --exact");
  }
  return true;
}

void FileWatcher::CloseUnsearchable(const std::string& folder) {
  Session& session = context_.session;
  const auto rule = session.WithEvaluator([&](const Evaluator& evaluator) {
    return RuleForUnsearchable(evaluator, session.setup().redirects(), folder);
  });
  const std::string host = session.HostPathOf(folder);
  struct stat status {};
  const bool is_there = lstat(host.c_str(), &status) == 0;
  // The session can change its own folder's mode between two looks, so one look decides.
  const bool is_own = status.st_uid == getuid();
  const auto allows = [&](int how, mode_t bit) {
    return is_own ? (status.st_mode & bit) != 0 : access(host.c_str(), how) == 0;
  };
  const bool can_enter = allows(X_OK, S_IXUSR);
  const bool can_list =
      allows(R_OK, S_IRUSR) && std::max(host.size(), folder.size()) <= kLongestFolderPath;
  const bool is_shut = !can_enter || !can_list;
  if (!rule || !is_there) {
    has_unwatched_folder_ |= !is_there || ((is_own || !is_shut) && session.CanRead(folder));
    return;
  }
  // Test suites make folders that nobody may enter, and nothing can be saved in those.
  const bool hides_new_files = can_enter && !can_list;
  const bool hides_old_files =
      seen_ == ChangeReporter::Seen::kAtStart &&
      ChangeTimeMicros(status) + kClockTickMicros < session.started_micros();
  if (!hides_old_files && !hides_new_files) {
    has_unwatched_folder_ = true;
    return;
  }
  if (closed_folders_.insert(folder).second) session.AddRule(*rule, /*granted_by_user=*/false);
  Protect(folder, S_IFDIR);
}

bool FileWatcher::Inspect(const std::string& path, mode_t type) {
  const Session& session = context_.session;
  if (ProbeHost(session.HostPathOf(path)).hidden) {
    CloseUnsearchable(std::string(ParentOf(path)));
    return false;
  }
  if (seen_ == ChangeReporter::Seen::kLater) {
    context_.secrets.Reconsider(path, type);
  } else {
    context_.secrets.ConsiderOnce(path, type);
  }
  const v1::FileRule* mark = session.FindMark(v1::FileRule::WATCH, path);
  // What the FUSE tree has let into git's configuration is harmless, so the rest is the user's.
  const bool vetted = session.tier() == v1::TIER_FULL &&
                      context_.mounts.KindAt(path) == v1::Mount::ROOT &&
                      ClassifyGitFile(session.policy(), path) != GitFile::kOther;
  if (mark != nullptr && !vetted) context_.changes.Check(path, seen_);
  // A rule for a folder's own name cannot be a mount, which would take in all under it.
  const bool only_its_name = type == S_IFDIR && session.CanWrite(AnyNameIn(path));
  if (!session.CanWrite(path) && !only_its_name && !IsSuppliedHook(context_, path))
    Protect(path, type);
  return mark != nullptr && !mark->only_itself();
}

void FileWatcher::Protect(const std::string& path, mode_t type) {
  Session& session = context_.session;
  const bool has_mounts = session.tier() != v1::TIER_LANDLOCK_ONLY;
  LiveMounts& mounts = context_.mounts;
  const v1::Mount parent = mounts.Holding(ParentOf(path));
  const bool readable = session.CanRead(path);
  const bool in_writable =
      has_mounts ? parent.kind() == v1::Mount::WRITABLE : session.CanWrite(ParentOf(path));
  const std::string host = session.HostPathOf(path);
  struct stat status {};
  // If the session hides the file behind a folder's mode, it is looked for again later.
  const auto find = [&](struct stat& found) {
    const bool is_there = lstat(host.c_str(), &found) == 0;
    has_unwatched_folder_ |= !is_there && errno == EACCES;
    return is_there;
  };
  if (!find(status) || (type == S_IFDIR && !S_ISDIR(status.st_mode))) return;
  const v1::Mount holder = mounts.Holding(path);
  const bool masked_at_launch =
      holder.path() == path || (type == S_IFLNK && mounts.IsHeldInPlace(path));
  const bool is_new = existed_.insert(path).second && !masked_at_launch &&
                      ChangeTimeMicros(status) >= session.started_micros();
  const v1::FileRule* rule = session.Decide(v1::ACCESS_WRITE, path).rule;
  // A new secret is the user's, but a new job for an agent's server may be the session's.
  if (is_new && in_writable && rule != nullptr && (readable || IsAgentDeny(*rule))) {
    context_.changes.ReportAppearance(path, *rule);
  }
  const bool exposed = in_writable || (parent.kind() == v1::Mount::READ_ONLY && !readable &&
                                       type != S_IFLNK && !HostForbids(host));
  // After lost events, a new secret may have the inode number of the one that was masked.
  const bool may_be_another =
      rewalking_ && !readable && ChangeTimeMicros(status) >= session.started_micros();
  const bool is_same = holder.inode() == status.st_ino && !may_be_another;
  if (!has_mounts || !exposed || (masked_at_launch && (type == S_IFLNK || is_same))) return;
  // The host may be changing it just now. If the file is another by then, an event is on its way.
  Result<> masked;
  for (int attempt = 0; attempt < 3; ++attempt) {
    masked = mounts.Mask(path, type, readable);
    struct stat now {};
    if (masked || !find(now) || now.st_ino != status.st_ino ||
        (type != S_IFDIR && ChangeTimeMicros(now) != ChangeTimeMicros(status))) {
      return;
    }
  }
  session.End({Cat(path, " could not be protected: ", masked.error().cause),
               "start the session again; if mounts ran out, raise fs.mount-max or use --exact"});
}

// It has left its place, and is searched anew wherever it turns up.
void FileWatcher::Unwatch(const std::string& folder) {
  std::erase_if(directories_,
                [&](const auto& entry) { return IsWithin(entry.second.path, folder); });
  // A folder that was listed before its parent is watched again could be swapped unseen.
  search_->Abandon(folder);
}

// One batch at a time, so that a busy session cannot keep the search from its turn. Returns true if
// more may be waiting.
bool FileWatcher::ReadEvents() {
  alignas(inotify_event) std::array<char, 16384> buffer;
  const ssize_t size = read(inotify_.get(), buffer.data(), buffer.size());
  for (size_t at = 0; static_cast<ssize_t>(at) < size;) {
    const auto* event = reinterpret_cast<const inotify_event*>(&buffer[at]);
    HandleEvent(event->wd, event->mask, event->len == 0 ? "" : &buffer[at + sizeof *event]);
    at += sizeof *event + event->len;
  }
  return size > std::ssize(buffer) / 2;
}

void FileWatcher::HandleEvent(int watch_id, uint32_t mask, std::string_view name) {
  if ((mask & IN_Q_OVERFLOW) != 0) return SearchAgain();
  if ((mask & IN_MOVE_SELF) != 0) return trees_->Check();
  const auto directory = directories_.find(watch_id);
  if (directory == directories_.end()) return;
  if ((mask & IN_IGNORED) != 0) return void(directories_.erase(directory));
  const Folder& folder = directory->second;
  const bool left = (mask & (IN_MOVED_FROM | IN_DELETE)) != 0;
  const bool may_unmount = left || (mask & IN_MOVED_TO) != 0;
  // After an exchange, a name that has been left is taken again.
  const bool may_matter = (mask & IN_DELETE) == 0 && ((mask & IN_ISDIR) != 0 || folder.is_marked ||
                                                      search_->CouldMatch(folder.path, name));
  if (!may_unmount && !may_matter) return;
  const std::string path = JoinPath(folder.path, name);
  if (may_unmount && context_.mounts.IsHeldInPlace(path)) {
    existed_.insert(path);
    context_.mounts.Forget(path);
  }
  if (!may_matter) return;
  if (left && (mask & IN_ISDIR) != 0) Unwatch(path);
  const PathNode node = ProbeHost(context_.session.HostPathOf(path));
  has_unwatched_folder_ |= node.hidden;
  const auto before = std::exchange(seen_, ChangeReporter::Seen::kLater);
  if (node.type != 0) search_->Consider(path, node.type);
  seen_ = before;
}

void FileWatcher::RememberWhatWasFound() {
  const Session& session = context_.session;
  const std::string& state = session.setup().state_directory();
  const Strings found = context_.secrets.Found();
  if (found.empty()) return;
  std::set<std::string_view> roots;
  for (const v1::FileRule* rule : rules_) {
    if (IsProjectSecretRule(*rule) && !rule->pattern().empty()) roots.insert(rule->path());
  }
  for (const std::string_view root : roots) {
    const Strings earlier = RecallSecrets(state, root);
    std::set<std::string> distinct(found.begin(), found.end());
    distinct.insert(earlier.begin(), earlier.end());
    std::erase_if(distinct, [&](const std::string& path) {
      return !IsStrictlyWithin(path, root) || FileType(path) == 0;
    });
    const Strings known(distinct.begin(), distinct.end());
    if (known != earlier) (void)RememberSecrets(state, root, known);
  }
}

void FileWatcher::ReportGap(const std::string& target, const std::string& why,
                            const std::string& fix) {
  v1::Denial gap;
  gap.set_target(target);
  gap.set_rule(why);
  gap.set_fix(fix);
  gap.set_reported_change(true);
  context_.session.Record({getpid(), "safehouse"}, "watch", std::move(gap));
}

}  // namespace safehouse
