#include "sandbox/warden/history/snapshots.h"

#include <sys/file.h>

#include <thread>

#include "lib/base/paths.h"
#include "lib/history/budget.h"
#include "lib/history/records.h"
#include "lib/tree/bytes.h"
#include "lib/tree/system.h"
#include "sandbox/warden/history/versions.h"
#include "sandbox/warden/watchdog.h"

namespace safehouse {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMaxSnapshotPaths = 500'000;
constexpr int kMaxDepth = 100;
constexpr int kMaxSessionsInProject = 64;
constexpr std::chrono::seconds kShortestSnapshotPause{2};
// So that comparing takes no more than a hundredth of one processor.
constexpr int kPausePerLook = 100;
// A file's times move in ticks of up to this long, so a younger file could still change unnoticed.
constexpr std::chrono::milliseconds kClockTick{10};

class Snapshots {
 public:
  explicit Snapshots(Session& session) : session_(session), history_(session.history()) {}

  void TakeFirst() {
    TakeOverFolder();
    const auto left = clones_ ? ListAt(clones_.get()) : Fail("there is no folder");
    for (const DirectoryEntry& entry : left.value_or(std::vector<DirectoryEntry>())) {
      unclaimed_.insert(entry.name);
    }
    Look();
    for (const std::string& name : std::exchange(unclaimed_, {})) {
      unlinkat(clones_.get(), name.c_str(), 0);
    }
  }

  // Returns how long to wait before the next.
  Clock::duration Look(bool is_last = false) {
    const std::lock_guard lock(mutex_);
    if (has_ended_) return kShortestSnapshotPause;
    has_ended_ = is_last;
    const UniqueFd no_undo = CatchUpWithUndo();
    began_ = Clock::now();
    ++look_;
    step_.Clear();
    room_on_disk_ = SpareBytes(history_.store());
    for (const std::string& root : history_.coverage().roots()) {
      const auto parent = OpenFile(std::string(ParentOf(root)), O_RDONLY | O_DIRECTORY);
      Visit(
          root,
          Sighting(parent ? parent->get() : AT_FDCWD, parent ? std::string(BaseName(root)) : root),
          0);
    }
    for (auto known = known_.begin(); known != known_.end();) {
      const bool is_gone = known->second.look != look_;
      if (is_gone) Record(known->first, known->second, Known());
      known = is_gone ? known_.erase(known) : std::next(known);
    }
    if (step_.number() != 0) {
      for (const auto& [path, why] : unseen_) {
        history_.AddGap(step_.number(), path, v1::HistoryChange::UNSEEN, why);
      }
    }
    unseen_.clear();
    return look_ == 1 ? kShortestSnapshotPause
                      : std::max<Clock::duration>(kShortestSnapshotPause,
                                                  (Clock::now() - began_) * kPausePerLook);
  }

  void GiveUpFolder() {
    const std::lock_guard lock(mutex_);
    has_ended_ = true;
    flock(lock_.get(), LOCK_UN);
  }

 private:
  struct Known {
    Stamp stamp;
    Node node;
    std::string clone;  // its name; empty if there is none
    int why_unsaved = 0;
    uint32_t look = 0;
    v1::HistoryChange::Kind left_out = v1::HistoryChange::CONTENT;
  };

  // Each running session has a folder of its own, which a later one inherits.
  void TakeOverFolder() {
    const std::string key = StableDigest(Join(history_.coverage().roots(), "\n"));
    if (!MakeDirectories(history_.store())) return;
    // Pruning that found the folder unused would delete clones that this session trusts.
    const UniqueFd no_pruning = LockHistoryBudget(history_.store());
    // A folder that expired just before it was locked has no clones, and is passed over.
    for (int slot = 0; slot < kMaxSessionsInProject && !clones_; ++slot) {
      const std::string folder = Cat(history_.store(), "/snapshot-", key, "-", slot);
      if (!MakeDirectories(JoinPath(folder, "files"))) return;
      lock_ = LockHistoryFolder(folder).value_or(UniqueFd());
      if (lock_) clones_.Reset(openat(lock_.get(), "files", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    }
    futimens(lock_.get(), nullptr);  // its age counts from its last use
  }

  // Finds what an undo has changed since the last look, and holds the next undo back. Each one has
  // the session look first, so there cannot be two.
  UniqueFd CatchUpWithUndo() {
    const std::string path = JoinPath(history_.store(), kLatestUndo);
    UniqueFd lock = OpenFile(path, O_RDONLY | O_CREAT).value_or(UniqueFd());
    flock(lock.get(), LOCK_SH);
    undone_.clear();
    const std::string id = ReadFile(path).value_or("");
    if (std::exchange(latest_undo_, id) == id || look_ == 0) return lock;
    const Result<HistoryFolder> folder = OpenHistory(JoinPath(history_.store(), id));
    const History undo = folder ? ReadHistory(*folder, {}).value_or(History()) : History();
    for (const RecordedChange& change : undo.changes) {
      const Node left = change.after.value_or(v1::HistoryVersion()).node();
      undone_[change.record.path()] = change.IsMove() ? Node() : left;
      if (change.IsMove()) undone_[change.record.destination()] = left;
    }
    return lock;
  }

  void Visit(const std::string& path, Sighting seen, int depth) {
    if (!Exists(seen.node)) return;
    if (known_.size() >= kMaxSnapshotPaths && !known_.contains(path)) {
      unseen_.try_emplace(history_.coverage().roots()[0],
                          Cat("it has over ", kMaxSnapshotPaths, " files"));
      return;
    }
    const Coverage::Verdict verdict = history_.coverage().Classify(path, IsDirectory(seen.node));
    // Of a folder that is left out, only a change at its top is noticed.
    if (!verdict.IsSaved()) seen.stamp.modified_nanos = seen.node.modified_nanos();
    const auto known = known_.find(path);
    if (known != known_.end() && known->second.stamp == seen.stamp) {
      known->second.look = look_;
    } else if (IsDirectory(seen.node) || session_.CanWrite(path)) {
      Known now = Remember(path, seen);
      now.left_out = verdict.kind;
      if (look_ > 1) Record(path, known == known_.end() ? Known() : known->second, now);
      known_[path] = std::move(now);
    } else if (known != known_.end()) {
      known_.erase(known);
    }
    if (IsDirectory(seen.node) && verdict.IsSaved()) VisitChildren(path, seen, depth);
    // Its files were not deleted when a tool marked it as its own.
    if (!verdict.IsSaved()) Spare(path);
  }

  void VisitChildren(const std::string& path, const Sighting& seen, int depth) {
    const UniqueFd folder(
        openat(seen.folder, seen.name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    const auto entries = ListAt(folder.get());
    if (!entries || depth >= kMaxDepth) {
      unseen_.try_emplace(path, entries ? "it is nested too deeply" : "it cannot be listed");
      return Spare(path);
    }
    for (const DirectoryEntry& entry : *entries) {
      Visit(JoinPath(path, entry.name), Sighting(folder.get(), entry.name), depth + 1);
    }
  }

  // What was known below `folder` is not taken for deleted.
  void Spare(const std::string& folder) {
    for (auto known = known_.lower_bound(folder + "/");
         known != known_.end() && IsWithin(known->first, folder); ++known) {
      known->second.look = look_;
    }
  }

  Known Remember(const std::string& path, const Sighting& seen) {
    if (std::abs(NowMicros() * 1000 - seen.stamp.changed_nanos) <
        std::chrono::nanoseconds(kClockTick).count()) {
      std::this_thread::sleep_for(kClockTick);
    }
    Known known{.stamp = seen.stamp, .node = seen.node, .look = look_};
    if (!IsFile(seen.node)) return known;
    // A file that is renamed or has two names gets a clone for each, since either may go.
    std::string name = Cat(StableDigest(path), "-", seen.stamp.inode, "-", seen.stamp.changed_nanos,
                           "-", seen.stamp.size);
    const Result<> cloned = Clone(seen, name);
    if (cloned) known.clone = std::move(name);
    if (!cloned)
      known.why_unsaved = cloned.error().system_code == 0 ? EIO : cloned.error().system_code;
    return known;
  }

  Result<> Clone(const Sighting& seen, const std::string& name) {
    const uint64_t cost = CostOfSaving(seen.stamp.size);
    // A large file must not take the room of a thousand sources.
    if (cost > (history_.max_bytes() / 2 - cloned_bytes_) / 2) return FailWithCode(EFBIG, "");
    if (unclaimed_.erase(name) == 0) {
      if (look_ == 1 && Clock::now() - began_ > std::chrono::seconds(2) &&
          !std::exchange(has_told_, true)) {
        TellUser(session_.setup(), "taking a first snapshot of the project, for undo",
                 "later launches are quicker; --no-undo leaves it out");
      }
      if (room_on_disk_ < static_cast<int64_t>(cost)) return FailWithCode(ENOSPC, "");
      const UniqueFd file = TRY(OpenRegularAt(seen.folder, seen.name));
      // Under its real name only once it is whole, since the next session will trust it.
      unlinkat(clones_.get(), "new", 0);
      const UniqueFd clone = TRY(DuplicateFile(file.get(), clones_.get(), "new"));
      TRY(SetModeAndTime(clone.get(), 0600, seen.stamp.modified_nanos));
      if (renameat(clones_.get(), "new", clones_.get(), name.c_str()) != 0)
        return FailWithErrno("");
      room_on_disk_ -= static_cast<int64_t>(cost);
      history_.CountSaved(cost);
    }
    cloned_bytes_ += cost;
    return {};
  }

  void Record(const std::string& path, const Known& before, const Known& now) {
    if (step_.number() == 0) history_.AddStep(step_);
    if (const auto kind = std::max(before.left_out, now.left_out);
        kind != v1::HistoryChange::CONTENT) {
      return history_.AddGap(step_.number(), path, kind);
    }
    v1::HistoryChange change;
    change.set_step(step_.number());
    change.set_path(path);
    v1::HistoryVersion& version = *change.mutable_before();
    *version.mutable_node() = before.node;
    version.set_why_unsaved(before.why_unsaved);
    if (!before.clone.empty()) {
      history_.SaveLink(clones_.get(), before.clone, version);
      unlinkat(clones_.get(), before.clone.c_str(), 0);
      cloned_bytes_ -= CostOfSaving(before.stamp.size);
    }
    const UniqueFd file = OpenRegularAt(clones_.get(), now.clone).value_or(UniqueFd());
    const auto undone = undone_.find(path);
    const bool is_undos =
        undone != undone_.end() && (LooksSame(undone->second, now.node) || IsDirectory(now.node));
    if (undone != undone_.end() && !is_undos) {
      history_.AddGap(step_.number(), path, v1::HistoryChange::UNSEEN,
                      "it was changed again just after an undo");
    }
    const auto after = is_undos ? std::nullopt
                                : DescribeOutcome(history_, path, now.node, file.get(),
                                                  before.stamp, Saved(version));
    // A new name or a new owner changes a file's stamp, and leaves the file as it was.
    if (!after || (LooksSame(before.node, now.node) && after->digest().empty())) {
      return history_.Discard(Saved(version));
    }
    history_.Finish(history_.Begin(std::move(change)), &*after);
    if (!IsDirectory(before.node) && !IsDirectory(now.node)) {
      history_.NoteChangedFile(path, Exists(before.node), Exists(now.node));
    }
  }

  Session& session_;
  SessionHistory& history_;
  std::mutex mutex_;
  UniqueFd lock_;
  UniqueFd clones_;
  std::set<std::string> unclaimed_;  // clones that the last session left
  std::map<std::string, Known> known_;
  std::map<std::string, std::string> unseen_;  // with the reason
  std::string latest_undo_;
  std::map<std::string, Node> undone_;  // with what the undo left there
  uint64_t cloned_bytes_ = 0;
  int64_t room_on_disk_ = 0;
  uint32_t look_ = 0;
  Clock::time_point began_;
  v1::HistoryStep step_;
  bool has_told_ = false;
  bool has_ended_ = false;
};

}  // namespace

std::function<void()> StartSnapshots(Session& session) {
  const auto snapshots = std::make_shared<Snapshots>(session);
  snapshots->TakeFirst();
  session.history().SetCatchUp([snapshots](bool is_last) { snapshots->Look(is_last); });
  std::thread([snapshots, &session] {
    for (Clock::duration pause = kShortestSnapshotPause;; pause = snapshots->Look()) {
      session.history().Maintain();
      std::this_thread::sleep_for(pause);
    }
  }).detach();
  return [snapshots] { snapshots->GiveUpFolder(); };
}

}  // namespace safehouse
