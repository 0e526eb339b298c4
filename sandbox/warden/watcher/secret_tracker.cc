#include "sandbox/warden/watcher/secret_tracker.h"

#include "lib/base/file_times.h"
#include "lib/base/files.h"

namespace safehouse {
namespace {

constexpr int64_t kPending = -1;
constexpr size_t kMaxTrackedFiles = 20'000;

int64_t ChangeTimeOf(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 ? ChangeTimeMicros(status) : 0;
}

}  // namespace

void SecretTracker::NoteWriteIntent(const std::string& path) {
  const bool could_be_closed = session_.WithEvaluator([&](const Evaluator& evaluator) {
    return evaluator.FindContentRule(path) != nullptr ||
           IsExempted(evaluator.Decide(v1::ACCESS_READ, path));
  });
  if (!could_be_closed) return;
  // A secret that is there already does not become the session's by being opened for writing.
  ConsiderOnce(path, FileType(session_.HostPathOf(path)));
  const std::lock_guard lock(mutex_);
  if (own_.size() < kMaxTrackedFiles) own_[path] = kPending;
}

void SecretTracker::NoteWritten(const std::string& path) {
  const std::lock_guard lock(mutex_);
  const auto entry = own_.find(path);
  if (entry != own_.end() && entry->second == kPending) {
    entry->second = ChangeTimeOf(session_.HostPathOf(path));
  }
}

bool SecretTracker::IsOwn(const std::string& path) const {
  const std::lock_guard lock(mutex_);
  const auto entry = own_.find(path);
  return entry != own_.end() &&
         (entry->second == kPending || entry->second == ChangeTimeOf(session_.HostPathOf(path)));
}

bool SecretTracker::Exempt(const std::string& path) {
  const Verdict verdict = session_.Decide(v1::ACCESS_WRITE, path);
  if (verdict.allowed || verdict.rule == nullptr || !IsProjectSecretRule(*verdict.rule) ||
      !session_.CanWrite(ParentOf(path))) {
    return verdict.allowed;
  }
  Apply({path, verdict.rule, false});
  return session_.CanWrite(path);
}

void SecretTracker::Reconsider(const std::string& path, mode_t type) {
  if (type == 0 || IsOwn(path)) return;
  const Redirects& redirects = session_.setup().redirects();
  const auto suspect = session_.WithEvaluator(
      [&](const Evaluator& evaluator) { return ExamineFile(evaluator, redirects, path, type); });
  // A file that a rule of its own has closed stays closed.
  if (!suspect || (suspect->rule->pattern().empty() && !suspect->rule->only_if_secret())) return;
  std::vector<SuspectFile> files{*suspect};
  ClearCommittedFiles(session_.policy(), redirects, files);
  if (files[0].is_secret || !session_.CanRead(path)) Apply(files[0]);
}

void SecretTracker::ConsiderOnce(const std::string& path, mode_t type) {
  if (!IsExempted(session_.Decide(v1::ACCESS_READ, path))) Reconsider(path, type);
}

void SecretTracker::Apply(const SuspectFile& file) {
  const std::lock_guard lock(mutex_);
  // The limit is on exemptions: a secret is always closed.
  if (!file.is_secret && revision_ >= kMaxTrackedFiles) return;
  ++revision_;
  const auto rule = session_.WithEvaluator(
      [&](const Evaluator& evaluator) { return RuleForFile(evaluator, file, revision_); });
  if (!rule) return;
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
