#include "sandbox/warden/watcher/secret_tracker.h"

#include "lib/base/clock.h"
#include "lib/base/file_times.h"
#include "lib/base/files.h"

namespace safehouse {
namespace {

constexpr int64_t kCreationMicros = 5'000'000;
constexpr size_t kMaxTrackedFiles = 20'000;

}  // namespace

ino_t SecretTracker::InodeOf(const std::string& path) const {
  struct stat status {};
  const std::string host = session_.HostPathOf(path);
  return lstat(host.c_str(), &status) == 0 ? status.st_ino : 0;
}

// Empty if it cannot be read.
std::string SecretTracker::DigestOf(const std::string& path) const {
  const auto content =
      OpenFile(session_.HostPathOf(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK).and_then([](auto fd) {
        return ReadAll(fd.get(), 16 * kMebibyte);
      });
  return content ? StableDigest(*content) : "";
}

void SecretTracker::NoteWriteIntent(const std::string& path, const std::string& source) {
  const bool could_be_closed = session_.WithEvaluator([&](const Evaluator& evaluator) {
    return evaluator.FindContentRule(path) != nullptr ||
           IsExempted(evaluator.Decide(v1::ACCESS_READ, path));
  });
  if (!could_be_closed) return;
  const Intent intent{InodeOf(source), NowMicros()};
  const std::lock_guard lock(mutex_);
  if (intents_.size() < kMaxTrackedFiles && (intent.inode != 0 || source == path)) {
    intents_[path] = intent;
  }
}

bool SecretTracker::IsBeingWritten(const std::string& path) {
  const std::lock_guard lock(mutex_);
  const auto entry = intents_.find(path);
  if (entry == intents_.end()) return false;
  Intent& intent = entry->second;
  const ino_t inode = InodeOf(path);
  if (intent.inode == 0 && NowMicros() - intent.micros < kCreationMicros) intent.inode = inode;
  return inode != 0 && intent.inode == inode;
}

void SecretTracker::Clear(std::string digest) {
  const std::lock_guard lock(mutex_);
  if (!digest.empty() && cleared_.size() < kMaxTrackedFiles) cleared_.insert(std::move(digest));
}

void SecretTracker::NoteWritten(const std::string& path) {
  if (!IsBeingWritten(path)) return;
  std::string digest = DigestOf(path);
  // Its mode forbids reading it, or the host has just replaced it.
  if (digest.empty() || !IsBeingWritten(path)) return;
  Clear(std::move(digest));
  const std::lock_guard lock(mutex_);
  intents_.erase(path);
}

void SecretTracker::Exempt(const std::string& path) {
  // A file that the session has hidden behind a folder's mode is not missing.
  if (InodeOf(path) != 0 || errno != ENOENT) return;
  const v1::FileRule* rule = session_.Decide(v1::ACCESS_WRITE, path).rule;
  if (rule != nullptr && IsProjectSecretRule(*rule) && session_.CanWrite(ParentOf(path))) {
    Apply({path, rule, false});
  }
}

void SecretTracker::Reconsider(const std::string& path, mode_t type) {
  if (type == 0) return;
  const Redirects& redirects = session_.setup().redirects();
  const auto suspect = session_.WithEvaluator(
      [&](const Evaluator& evaluator) { return ExamineFile(evaluator, redirects, path, type); });
  // A file that a rule of its own has closed stays closed.
  if (!suspect || (suspect->rule->pattern().empty() && !suspect->rule->only_if_secret())) return;
  const bool is_open = session_.CanRead(path);
  if (is_open && !suspect->is_secret) return;
  const std::string digest = type == S_IFREG ? DigestOf(path) : "";
  if (is_open && IsBeingWritten(path)) return Clear(digest);
  if (const std::lock_guard lock(mutex_); is_open && cleared_.contains(digest)) return;
  std::vector<SuspectFile> files{*suspect};
  ClearKnownFiles(session_.policy(), redirects, session_.setup().state_directory(), files);
  if (files[0].is_secret || !is_open) Apply(files[0]);
  if (!files[0].is_secret && !digest.empty() && DigestOf(path) == digest) Clear(digest);
}

void SecretTracker::ConsiderOnce(const std::string& path, mode_t type) {
  struct stat status {};
  const bool is_old_and_exempt = IsExempted(session_.Decide(v1::ACCESS_READ, path)) &&
                                 lstat(session_.HostPathOf(path).c_str(), &status) == 0 &&
                                 ChangeTimeMicros(status) < session_.started_micros();
  if (is_old_and_exempt) {
    const std::lock_guard lock(mutex_);
    if (!exempted_.contains(path)) return;
  }
  Reconsider(path, type);
}

void SecretTracker::Apply(const SuspectFile& file) {
  const std::lock_guard lock(mutex_);
  // The limit is on exemptions: a secret is always closed.
  if (!file.is_secret && revision_ >= kMaxTrackedFiles) return;
  ++revision_;
  const auto rule = session_.WithEvaluator(
      [&](const Evaluator& evaluator) { return RuleForFile(evaluator, file, revision_); });
  if (!rule) return;
  if (!file.is_secret) exempted_.insert(file.path);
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
