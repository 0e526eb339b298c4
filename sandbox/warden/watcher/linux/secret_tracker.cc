#include "sandbox/warden/watcher/linux/secret_tracker.h"

#include <poll.h>

#include <thread>

#include "lib/base/file_times.h"
#include "lib/base/files.h"
#include "sandbox/linux/mount_calls.h"

namespace safehouse {
namespace {

constexpr size_t kMaxTrackedFiles = 20'000;
constexpr int kLookAtWritesMillis = 1000;
// FUSE hears of a close only after the process has gone on.
constexpr int kLastClosesMillis = 500;

std::string VersionOf(const FileBytes& file) {
  return Cat(file.inode, " ", StableDigest(file.content));
}

}  // namespace

SecretTracker::SecretTracker(Session& session)
    : session_(session),
      host_root_(open("/", O_PATH | O_DIRECTORY | O_CLOEXEC)),
      writes_({std::bind_front(&SecretTracker::WouldBeSecret, this),
               std::bind_front(&SecretTracker::Vouch, this)}) {
  for (const v1::FileRule& rule : session.policy().files()) {
    struct stat status {};
    if (IsExempted({true, &rule}) && lstat(session.HostPathOf(rule.path()).c_str(), &status) == 0) {
      exempt_at_launch_[rule.path()] = status.st_ino;
    }
  }
}

// Null for a file that a rule of its own has closed, since that stays closed.
const v1::FileRule* SecretTracker::RuleFor(const std::string& path) const {
  const v1::FileRule* rule = session_.WithEvaluator(
      [&](const Evaluator& evaluator) { return RuleWithASay(evaluator, path); });
  return rule != nullptr && (!rule->pattern().empty() || rule->only_if_secret()) ? rule : nullptr;
}

// It follows no link, which the session could aim at a secret.
UniqueFd SecretTracker::OpenOnHost(std::string_view path, int flags) const {
  return OpenBeneath(host_root_.get(), session_.HostPathOf(path), flags);
}

std::optional<FileBytes> SecretTracker::Read(const std::string& path) const {
  return ReadFileBytes(OpenOnHost(path, O_RDONLY | O_NONBLOCK).get());
}

bool SecretTracker::MayNeedClosing(const std::string& path) const {
  const v1::FileRule* rule = RuleFor(path);
  return rule != nullptr && IsProjectSecretRule(*rule) && !IsBroadContentRule(*rule);
}

bool SecretTracker::WouldBeSecret(const std::string& path, const FileBytes& file) const {
  const v1::FileRule* rule = RuleFor(path);
  return rule != nullptr &&
         (!rule->only_if_secret() || IsSecretContent(*rule, BaseName(path), file.content));
}

void SecretTracker::Vouch(const FileBytes& file) {
  if (cleared_.size() < kMaxTrackedFiles) cleared_.insert(VersionOf(file));
  // If that fails, later sessions find the file closed.
  (void)RememberOwnFile(session_.setup().state_directory(), file);
}

void SecretTracker::NoteWriteIntent(pid_t thread, const std::string& path) {
  const v1::FileRule* rule = RuleFor(path);
  if (rule == nullptr) return;
  const std::string mark =
      IsBroadContentRule(*rule)
          ? ""
          : PendingMarkPath(session_.setup().state_directory(), session_.HostPathOf(path));
  const std::lock_guard lock(mutex_);
  writes_.Announce(thread, path, OpenOnHost(ParentOf(path), O_PATH | O_DIRECTORY), mark, [&] {
    if (FileType(session_.HostPathOf(path)) == 0) return errno == ENOENT;
    const std::optional<SuspectFile> file =
        IsAsAtLaunch(path) ? std::nullopt : Examine(path, S_IFREG);
    return (!file || !file->is_secret) && session_.CanRead(path);
  });
  FollowWrites();
}

// Events must be taken in at once, since an announcement holds only for a moment.
void SecretTracker::FollowWrites() {
  if (follows_writes_ || writes_.events() < 0) return;
  try {
    std::thread([this, events = writes_.events()] {
      for (pollfd wait{events, POLLIN, 0};;) {
        poll(&wait, 1, kLookAtWritesMillis);
        NoteWritten({});
      }
    }).detach();
    follows_writes_ = true;
  } catch (const std::system_error&) {
    return;  // until the next write; meanwhile a slow one is taken for the host's
  }
}

void SecretTracker::NoteWritten(const std::string& /*path*/) {
  const std::lock_guard lock(mutex_);
  writes_.CatchUp();
}

void SecretTracker::Finish() {
  const std::lock_guard lock(mutex_);
  writes_.CatchUp();
  for (int waited = 0; waited < kLastClosesMillis && writes_.HasWriters(); ++waited) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    writes_.CatchUp();
  }
}

void SecretTracker::NoteMoveIntent(const std::string& from, const std::string& to) {
  if (RuleFor(to) == nullptr) return;
  const std::lock_guard lock(mutex_);
  writes_.CatchUp();
  const std::optional<FileBytes> file = Read(from);
  if (!file || !WouldBeSecret(to, *file)) return;
  // After the reading, in case the host has just put a secret there.
  writes_.CatchUp();
  const bool is_as_at_launch = IsAsAtLaunch(from, file->inode);
  if (!is_as_at_launch) Judge(from, S_IFREG);
  // If its folder was moved away meanwhile, the name is open though the file was never judged.
  const bool is_known = is_as_at_launch || !WouldBeSecret(from, *file) ||
                        cleared_.contains(VersionOf(*file)) || writes_.IsBeingWritten(file->inode);
  // Another name of the same file may be a closed one.
  if (is_known && file->links == 1 && session_.CanRead(from)) Vouch(*file);
}

// A committed file will not be in HEAD under its new name.
void SecretTracker::NoteFolderMoveIntent(const std::string& folder) {
  Strings exempt;
  session_.WithEvaluator([&](const Evaluator& evaluator) {
    for (const v1::FileRule* rule : evaluator.rules()) {
      if (rule->only_itself() && IsExempted({true, rule}) && IsWithin(rule->path(), folder)) {
        exempt.push_back(rule->path());
      }
    }
  });
  for (const std::string& path : exempt) NoteMoveIntent(path, path);
}

void SecretTracker::NoteDeleteIntent(const std::string& path) {
  struct stat status {};
  if (MayNeedClosing(path) && lstat(session_.HostPathOf(path).c_str(), &status) == 0) {
    // It may be judged again before it has gone, and must then still be known.
    const std::lock_guard lock(mutex_);
    (void)Examine(path, S_IFREG);
    ForgetOwnFile(session_.setup().state_directory(), status.st_ino);
  }
}

void SecretTracker::Exempt(const std::string& path) {
  const std::lock_guard lock(mutex_);
  // A file that the session has hidden behind a folder's mode is not missing.
  if (FileType(session_.HostPathOf(path)) != 0 || errno != ENOENT) return;
  const v1::FileRule* rule = session_.Decide(v1::ACCESS_WRITE, path).rule;
  if (rule != nullptr && IsProjectSecretRule(*rule) && !rule->locked() &&
      session_.CanWrite(ParentOf(path))) {
    Apply({path, rule, false});
  }
}

bool SecretTracker::IsAsAtLaunch(const std::string& path, std::optional<ino_t> inode) const {
  const auto exempt = exempt_at_launch_.find(path);
  struct stat status {};
  return exempt != exempt_at_launch_.end() && IsExempted(session_.Decide(v1::ACCESS_READ, path)) &&
         lstat(session_.HostPathOf(path).c_str(), &status) == 0 &&
         exempt->second == status.st_ino && inode.value_or(status.st_ino) == status.st_ino &&
         ChangeTimeMicros(status) < session_.started_micros();
}

std::optional<SuspectFile> SecretTracker::Examine(const std::string& path, mode_t type) {
  const Redirects& redirects = session_.setup().redirects();
  auto suspect = session_.WithEvaluator(
      [&](const Evaluator& evaluator) { return ExamineFile(evaluator, redirects, path, type); });
  if (!suspect || !suspect->is_secret || type != S_IFREG) return suspect;
  const auto version = [&] {
    const std::optional<FileBytes> file = Read(path);
    return file ? VersionOf(*file) : "";
  };
  const std::string before = version();
  if (cleared_.contains(before)) return SuspectFile{path, suspect->rule, false};
  std::vector<SuspectFile> files{*suspect};
  ClearKnownFiles(session_.policy(), redirects, session_.setup().state_directory(), files);
  if (!files[0].is_secret && !before.empty() && version() == before &&
      cleared_.size() < kMaxTrackedFiles) {
    cleared_.insert(before);
  }
  return files[0];
}

void SecretTracker::Judge(const std::string& path, mode_t type) {
  if (RuleFor(path) == nullptr) return;
  const bool is_open = session_.CanRead(path);
  struct stat status {};
  const bool is_there = lstat(session_.HostPathOf(path).c_str(), &status) == 0;
  if (is_open && (is_there ? writes_.IsBeingWritten(status.st_ino) : errno == ENOENT)) return;
  const std::optional<SuspectFile> file = Examine(path, type);
  // The session may have removed it meanwhile, and be about to make another.
  if (file && file->is_secret && is_open && FileType(session_.HostPathOf(path)) == 0 &&
      errno == ENOENT) {
    return;
  }
  if (file && (file->is_secret || !is_open)) Apply(*file);
}

void SecretTracker::Reconsider(const std::string& path, mode_t type) {
  if (type == 0 || RuleFor(path) == nullptr) return;
  const std::lock_guard lock(mutex_);
  writes_.CatchUp();
  Judge(path, type);
}

void SecretTracker::ConsiderOnce(const std::string& path, mode_t type) {
  if (type == 0 || RuleFor(path) == nullptr) return;
  const std::lock_guard lock(mutex_);
  writes_.CatchUp();
  if (!IsAsAtLaunch(path)) Judge(path, type);
}

void SecretTracker::Apply(const SuspectFile& file) {
  // The limit is on exemptions: a secret is always closed.
  if (!file.is_secret && revision_ >= kMaxTrackedFiles) return;
  ++revision_;
  const auto rule = session_.WithEvaluator(
      [&](const Evaluator& evaluator) { return RuleForFile(evaluator, file, revision_); });
  if (!rule) return;
  if (!file.is_secret) exempt_at_launch_.erase(file.path);
  session_.AddRule(*rule, /*granted_by_user=*/false);
  if (!file.is_secret) return;
  found_.push_back(file.path);
  if (excludes_) (void)WriteAll(excludes_.get(), GitExcludeLine(session_.policy(), file.path));
}

Strings SecretTracker::Found() const {
  const std::lock_guard lock(mutex_);
  return found_;
}

void SecretTracker::ExcludeThrough(UniqueFd file) {
  const std::lock_guard lock(mutex_);
  excludes_ = std::move(file);
}

}  // namespace safehouse
