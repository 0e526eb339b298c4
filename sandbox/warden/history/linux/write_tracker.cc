#include "sandbox/warden/history/linux/write_tracker.h"

#include <climits>
#include <filesystem>
#include <thread>

#include "lib/base/files.h"
#include "lib/base/heap.h"
#include "lib/base/open_beneath_linux.h"
#include "lib/base/paths.h"
#include "lib/tree/system.h"
#include "sandbox/linux/observed_calls.h"
#include "sandbox/linux/processes.h"

namespace safehouse {
namespace {

// Whoever else writes a file within this long of the session is taken for the session.
constexpr std::chrono::milliseconds kShortestPause{3};
constexpr std::chrono::milliseconds kLongestPause{1000};
// A call that has changed nothing by then has failed, or had nothing to do. It gets the longer time
// while its thread may be held up in it, as by a busy disk.
constexpr std::chrono::seconds kLongestCall{1};
constexpr std::chrono::seconds kLongestStall{30};
constexpr std::chrono::seconds kIdlePause{11};
constexpr std::chrono::seconds kSweepInterval{60};
constexpr uint64_t kLargestLockFile = 128;
constexpr size_t kMaxTracked = 10'000;

// Saving a file by a link moves its change time, so that one proves nothing here.
bool IsSameState(Stamp first, const Stamp& second) {
  first.changed_nanos = second.changed_nanos;
  return first == second;
}

// The kernel does not say where a thread is while it runs, or waits for a processor.
bool MayBeInObservedCall(pid_t thread) {
  const std::string state = ReadProcFile(thread, "syscall");
  return state.starts_with("running") ||
         std::ranges::any_of(ObservedCalls(), [&](const ObservedCall& call) {
           return state.starts_with(Cat(call.number, " "));
         });
}

}  // namespace

WriteTracker::WriteTracker(Session& session, CommandTree& commands, int host_root)
    : history_(session.history()), commands_(commands), host_root_(host_root) {
  if (!history_.is_on() || !session.setup().sees_writes()) return;
  is_on_ = true;
  history_.SetCatchUp(
      [this](bool is_last) { SettleAll("/", is_last ? Urgency::kAtEnd : Urgency::kSoFar); });
}

std::mutex& WriteTracker::LockOf(const std::string& path) {
  return path_locks_.at(std::hash<std::string>()(path) % path_locks_.size());
}

UniqueFd WriteTracker::OpenParent(const std::string& path) const {
  return OpenBeneath(host_root_, ParentOf(path), O_PATH | O_DIRECTORY);
}

void WriteTracker::BeforeChange(pid_t thread, const FileOperation& operation) {
  using enum FileAction;
  const FileAction action = operation.action;
  if (!is_on_) return;
  if (action == kRename || action == kExchange) return BeforeRename(thread, operation);
  const bool is_folder = operation.file.type == S_IFDIR;
  const bool writes =
      action == kCreate || action == kLink ||
      (operation.file.type == S_IFREG && (action == kOpenToWrite || action == kTruncate));
  if (!writes && action != kDelete && action != kChangeMetadata) return;
  const std::string& path = action == kLink ? operation.destination.path : operation.file.path;
  if (action == kCreate && is_folder) history_.coverage().Forget(path);
  const Coverage::Verdict verdict = history_.coverage().Classify(path, is_folder);
  if (!verdict.is_in_roots) return;
  const Caller caller{thread, commands_.StepOf(thread)};
  if (!verdict.IsSaved()) return history_.AddGap(caller.step, verdict.left_out, verdict.kind);
  MakeRoom();
  Touch(caller, path,
        writes              ? Intent::kWrite
        : action == kDelete ? Intent::kRemove
                            : Intent::kChangeMode);
}

void WriteTracker::BeforeRename(pid_t thread, const FileOperation& operation) {
  const std::string& from = operation.file.path;
  const std::string& to = operation.destination.path;
  const bool exchanges = operation.action == FileAction::kExchange;
  const bool is_folder =
      operation.file.type == S_IFDIR || (exchanges && operation.destination.type == S_IFDIR);
  const Coverage::Verdict source = history_.coverage().Classify(from, is_folder);
  const Coverage::Verdict target = history_.coverage().Classify(to, is_folder);
  if ((!source.is_in_roots && !target.is_in_roots) || from == to) return;
  const Caller caller{thread, commands_.StepOf(thread)};
  MakeRoom();

  // A small file is saved as if it were deleted here and written there, which lets undo merge what
  // an editor has saved by renaming. So is what leaves the files that undo covers.
  const bool stays_in_sight = target.IsSaved() || (source.IsSaved() && target.left_out == to);
  if (source.is_in_roots && stays_in_sight) {
    const Stamp moved = Sighting(host_root_, from).stamp;
    const auto is_saved_already = [&] {
      const std::lock_guard lock(LockOf(from));
      const std::optional<Tracked> tracked = Find(from);
      return tracked && IsPartOf(*tracked, caller.step, Intent::kWrite, moved);
    };
    if (is_folder || (moved.size > kLargestMergedFile && !is_saved_already())) {
      return BeforeMove(caller, operation, moved.inode);
    }
  }
  for (const Coverage::Verdict* end : {&source, &target}) {
    if (!end->left_out.empty()) history_.AddGap(caller.step, end->left_out, end->kind);
  }
  if (source.IsSaved()) Touch(caller, from, Intent::kWrite);
  if (target.IsSaved()) Touch(caller, to, exchanges ? Intent::kWrite : Intent::kRemove);
  if (!is_folder || source.IsSaved() == target.IsSaved()) return;
  const std::string& covered = source.IsSaved() ? from : to;
  TouchTree(caller, from, covered);
  if (exchanges) TouchTree(caller, to, covered);
}

// Touches the names in `walked`, as they are or will be spelled under `touched`.
void WriteTracker::TouchTree(Caller caller, const std::string& walked, const std::string& touched) {
  const mode_t type = FileType(walked);
  // It is in the session's own /tmp. The rename will fail, and the copy that follows is seen.
  if (type == 0 && errno == ENOENT) return;
  if (type != 0 && type != S_IFDIR) return;  // the walk would follow a link
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(walked, error), end;
       !error && entry != end; entry.increment(error)) {
    Touch(caller, JoinPath(touched, RelativeTo(entry->path().native(), walked)), Intent::kWrite);
  }
  if (error)
    history_.AddGap(caller.step, touched, v1::HistoryChange::UNSEEN, "it could not be listed");
}

void WriteTracker::BeforeMove(Caller caller, const FileOperation& operation, uint64_t inode) {
  const std::string& from = operation.file.path;
  const std::string& to = operation.destination.path;
  // What is known of these paths will be true of others.
  for (const std::string* end : {&from, &to}) {
    SettleAll(*end + "/", Urgency::kLast);
    history_.coverage().Forget(*end);
    const std::lock_guard lock(LockOf(*end));
    Settle(*end, Urgency::kLast);
  }
  const bool exchanges = operation.action == FileAction::kExchange;
  const std::lock_guard lock(LockOf(to));
  const UniqueFd parent = OpenParent(to);
  const Sighting replaced(parent.get(), NamePart(to));
  Tracked tracked{.caller = caller,
                  .intent = Intent::kMove,
                  .before = replaced.stamp,
                  .moved_inode = inode,
                  .moved_from = from};
  v1::HistoryChange change;
  change.set_step(caller.step);
  change.set_kind(exchanges ? v1::HistoryChange::EXCHANGE : v1::HistoryChange::MOVE);
  change.set_path(from);
  change.set_destination(to);
  if (!exchanges) Save(replaced, /*may_link=*/true, *change.mutable_before(), tracked);
  tracked.change = history_.Begin(std::move(change));
  tracked.latest = replaced.stamp;
  Remember(to, tracked);
}

// True if a call can join the path's latest change, whose saved version then serves both.
bool WriteTracker::IsPartOf(const Tracked& tracked, uint32_t step, Intent intent,
                            const Stamp& now) {
  if (tracked.caller.step != step || tracked.intent == Intent::kMove) return false;
  if (tracked.is_over && now != tracked.latest) return false;  // somebody else has been there
  if (tracked.intent == Intent::kChangeMode) return intent == Intent::kChangeMode;
  // Its removal failed, and writing to it would alter the saved version too.
  return !tracked.is_linked || now.inode != tracked.before.inode || intent == Intent::kRemove;
}

// Never in the middle of a call, since it takes the paths of one that has yet to run for unchanged.
void WriteTracker::MakeRoom() {
  for (const Urgency urgency : {Urgency::kWhenOver, Urgency::kLast}) {
    std::unique_lock lock(mutex_);
    if (under_way_.size() < (urgency == Urgency::kLast ? kMaxTracked / 2 : kMaxTracked)) break;
    lock.unlock();
    SettleAll("/", urgency);
  }
}

void WriteTracker::Touch(Caller caller, const std::string& path, Intent intent) {
  const std::lock_guard lock(LockOf(path));
  // Most calls save nothing, and one look will do for those.
  Sighting seen(host_root_, path);
  std::optional<Tracked> tracked = Find(path);
  if (!tracked || !IsPartOf(*tracked, caller.step, intent, seen.stamp)) {
    // What is saved must be reached through no link.
    const bool may_exist = Exists(seen.node) || path.size() >= PATH_MAX;
    const UniqueFd parent = may_exist ? OpenParent(path) : UniqueFd();
    seen = Sighting(parent.get(), NamePart(path));
    // The new change takes over what an earlier writer has yet to write.
    if (tracked && Settle(path, Urgency::kLast) && intent == Intent::kChangeMode)
      intent = Intent::kWrite;
    tracked = Tracked{.caller = caller, .intent = intent, .before = seen.stamp};
    v1::HistoryChange change;
    change.set_step(caller.step);
    change.set_path(path);
    if (intent == Intent::kChangeMode) {
      change.set_kind(v1::HistoryChange::MODE);
      *change.mutable_before()->mutable_node() = seen.node;
    } else {
      Save(seen, intent == Intent::kRemove, *change.mutable_before(), *tracked);
    }
    tracked->change = history_.Begin(std::move(change));
  }
  if (IsFile(seen.node) && seen.links > 1 && intent != Intent::kRemove)
    tracked->shared_inode = seen.stamp.inode;
  tracked->caller = caller;
  tracked->latest = seen.stamp;
  Remember(path, *tracked);
}

void WriteTracker::Save(const Sighting& seen, bool may_link, v1::HistoryVersion& version,
                        Tracked& tracked) {
  if (!Exists(seen.node)) return;
  *version.mutable_node() = seen.node;
  if (!IsFile(seen.node)) return;
  // Under another name the file could still be written.
  may_link &= seen.links == 1;
  const auto link = [&] {
    history_.SaveLink(seen.folder, seen.name, version);
    tracked.is_linked = version.saved() != 0;
  };
  // A link shows in the file's count of them, by which programs tell that a lock file is gone.
  if (may_link && seen.node.size() > kLargestLockFile) link();
  if (!tracked.is_linked) {
    const Result<UniqueFd> file = OpenRegularAt(seen.folder, seen.name);
    if (file) history_.SaveCopy(file->get(), version);
    if (!file) version.set_why_unsaved(file.error().system_code);
    if (!file && may_link) link();
  }
  tracked.saved = Saved(version);
}

std::optional<WriteTracker::Tracked> WriteTracker::Find(const std::string& path) {
  const std::lock_guard lock(mutex_);
  for (const auto* changes : {&under_way_, &over_}) {
    if (const auto found = changes->find(path); found != changes->end()) return found->second;
  }
  return std::nullopt;
}

void WriteTracker::Remember(const std::string& path, Tracked tracked) {
  tracked.is_over = false;
  tracked.touched = Clock::now();
  const std::lock_guard lock(mutex_);
  over_.erase(path);
  under_way_.insert_or_assign(path, tracked);
  if (!std::exchange(has_news_, true)) wake_.notify_one();
  if (has_thread_) return;
  try {
    std::thread(&WriteTracker::SettleInBackground, this).detach();
    has_thread_ = true;
  } catch (const std::system_error&) {
    has_news_ = false;  // the user is out of processes, so the next change tries again
  }
}

bool WriteTracker::MayYetRun(const Tracked& tracked) const {
  const Clock::duration waited = Clock::now() - tracked.touched;
  const pid_t thread = tracked.caller.thread;
  return waited <= kLongestCall ||
         (waited <= kLongestStall && !commands_.HasCalledSince(thread, tracked.touched) &&
          MayBeInObservedCall(thread));
}

// True if it has had to stop following a file that is still open for writing.
bool WriteTracker::Settle(const std::string& path, Urgency urgency) {
  std::optional<Tracked> tracked = Find(path);
  if (!tracked || (tracked->is_over && urgency < Urgency::kLast)) return false;
  bool is_open = false;
  bool is_worth_keeping = false;
  if (!tracked->is_over) {
    // Before the look, or a call that ended between the two would be missed.
    const bool may_yet_run = MayYetRun(*tracked);
    const UniqueFd parent = OpenParent(path);
    const Sighting first(parent.get(), NamePart(path));
    const UniqueFd file = IsFile(first.node)
                              ? OpenRegularAt(parent.get(), first.name).value_or(UniqueFd())
                              : UniqueFd();
    const bool has_run = !IsSameState(first.stamp, tracked->latest) || !may_yet_run;
    is_open = file && urgency != Urgency::kAtEnd && (has_run || urgency == Urgency::kLast) &&
              IsOpenForWriting(file.get());
    tracked->is_over = urgency >= Urgency::kLast || (has_run && !is_open);
    if (!tracked->is_over && urgency == Urgency::kWhenOver) return false;
    // Again, since its writer may have finished only just now.
    is_worth_keeping =
        NoteOutcome(path, *tracked, file ? Sighting(parent.get(), first.name) : first, file.get());
  }
  const std::lock_guard lock(mutex_);
  if (!tracked->is_over) {
    under_way_.insert_or_assign(path, *tracked);
    return false;
  }
  under_way_.erase(path);
  over_.erase(path);
  if (over_.size() >= kMaxTracked) over_.clear();
  if (is_worth_keeping && urgency < Urgency::kLast) over_.emplace(path, *tracked);
  return is_open;
}

// False if the change has come to nothing.
bool WriteTracker::NoteOutcome(const std::string& path, Tracked& tracked, const Sighting& seen,
                               int file) {
  std::optional<v1::HistoryVersion> after;
  const bool is_move = tracked.intent == Intent::kMove;
  const bool is_untouched =
      is_move ? seen.stamp.inode != tracked.moved_inode
              : IsSameState(seen.stamp, tracked.before) &&
                    (!IsFile(seen.node) || tracked.saved.number == 0 || tracked.is_linked);
  if (!is_untouched) {
    after = DescribeOutcome(history_, path, seen.node, file, tracked.before,
                            is_move ? Saved() : tracked.saved);
    if (after && after->digest().empty() && IsSameState(seen.stamp, tracked.before)) after.reset();
  }
  if (!after && !tracked.is_over) {
    // The call may still come, so the saved version has to stay.
    if (is_move) return true;
    *after.emplace().mutable_node() = seen.node;
  }
  history_.Finish(tracked.change, after ? &*after : nullptr);
  history_.Discard(std::exchange(tracked.saved_after, after ? Saved(*after) : Saved()));
  if (!after) history_.Discard(tracked.saved);
  if (!tracked.is_over) return true;
  tracked.latest = seen.stamp;
  const auto is_listed = [](mode_t mode) { return mode != 0 && !S_ISDIR(mode); };
  if (is_move) {
    if (after) history_.NoteRenamed(tracked.moved_from, path);
  } else if (after || tracked.before.mode == 0) {
    history_.NoteChangedFile(path, is_listed(tracked.before.mode), is_listed(seen.stamp.mode));
  }
  const bool is_only_touched =
      tracked.intent == Intent::kChangeMode && seen.stamp.mode == tracked.before.mode;
  if (after && !is_move && !is_only_touched && IsFile(seen.node) && seen.links > 1 &&
      seen.stamp.inode == tracked.shared_inode) {
    history_.AddGap(tracked.caller.step, path, v1::HistoryChange::UNSEEN,
                    "its other hard links keep the change");
  }
  return after.has_value();
}

void WriteTracker::SettleAll(const std::string& prefix, Urgency urgency) {
  Strings paths;
  {
    const std::lock_guard lock(mutex_);
    for (const auto* changes : {&under_way_, &over_}) {
      for (auto at = changes->lower_bound(prefix);
           at != changes->end() && at->first.starts_with(prefix); ++at) {
        paths.push_back(at->first);
      }
      if (urgency != Urgency::kLast || prefix == "/") break;
    }
  }
  for (const std::string& path : paths) {
    std::unique_lock lock(LockOf(path), std::defer_lock);
    if (urgency != Urgency::kWhenOver) lock.lock();
    if ((lock.owns_lock() || lock.try_lock()) && Settle(path, urgency)) {
      history_.AddGap(history_.latest_step(), path, v1::HistoryChange::UNSEEN,
                      "a program still had it open, and its later writes were not seen");
    }
  }
}

// A small file is cheap to save again, and each commit leaves new ones.
void WriteTracker::ForgetSmallFiles(Clock::time_point touched_before) {
  const std::lock_guard lock(mutex_);
  std::erase_if(over_, [&](const auto& entry) {
    return entry.second.touched < touched_before && entry.second.latest.size <= kLargestPackedFile;
  });
}

void WriteTracker::SettleInBackground() {
  Clock::time_point swept = Clock::now();
  for (std::chrono::milliseconds pause = kShortestPause;;) {
    std::this_thread::sleep_for(kShortestPause);
    const Clock::time_point began = Clock::now();
    if (began - swept > kSweepInterval) {
      ForgetSmallFiles(std::exchange(swept, began));
      ReleaseFreeHeap();
    }
    SettleAll("/", Urgency::kWhenOver);
    history_.Maintain();
    // Many files that stay open must not keep a processor busy.
    const Clock::duration spent = Clock::now() - began;
    std::this_thread::sleep_for(std::min<Clock::duration>(spent, kLongestPause / 20));
    std::unique_lock lock(mutex_);
    const auto has_news = [&] { return has_news_; };
    if (!wake_.wait_for(lock, under_way_.empty() ? kIdlePause : pause, has_news) &&
        under_way_.empty()) {
      lock.unlock();
      history_.Maintain();  // for the audit log's list of files
      lock.lock();
      wake_.wait(lock, has_news);
    }
    pause = std::exchange(has_news_, false)
                ? kShortestPause
                : std::min(pause * 5 / 4 + kShortestPause, kLongestPause);
  }
}

}  // namespace safehouse
