#include "sandbox/warden/watcher/darwin/change_watcher.h"

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/policy/rules.h"

namespace safehouse {
namespace {

// Descriptors are scarce across the whole system. Files get their own share, after directories.
constexpr size_t kMaxWatchesForDirectories = 1500;
constexpr size_t kMaxWatchesInAll = 2000;
constexpr SearchBudget kWholeLook{.directories = 100'000};

std::vector<const v1::FileRule*> WritableWatchRules(const Session& session) {
  std::vector<const v1::FileRule*> rules;
  for (const v1::FileRule& rule : session.policy().files()) {
    if (rule.effect() == v1::FileRule::WATCH && session.CanWrite(RuleTarget(rule))) {
      rules.push_back(&rule);
    }
  }
  return rules;
}

}  // namespace

ChangeWatcher::ChangeWatcher(Session& session, int queue)
    : session_(session),
      queue_(queue),
      changes_(session),
      rules_(WritableWatchRules(session)),
      search_(rules_, session.setup().redirects(),
              {[this](const std::string& directory) { return EnterDirectory(directory); },
               [this](const std::string& path, mode_t type) { return Inspect(path, type); }}) {
  for (const std::string& folder : trees_.Folders()) {
    tree_folders_.push_back(Subscribe(folder, NOTE_RENAME));
  }
  trees_.Check();
  SearchEverything();
  seen_ = ChangeReporter::Seen::kLater;
}

void ChangeWatcher::SearchEverything() {
  listed_.clear();
  for (const v1::FileRule* rule : rules_) {
    std::string folder(rule->pattern().empty() ? ParentOf(rule->path()) : rule->path());
    while (FileType(folder) == 0 && folder != "/") folder = std::string(ParentOf(folder));
    search_.AddRoot(std::move(folder));
  }
  search_.Run(kWholeLook);
}

bool ChangeWatcher::EnterDirectory(const std::string& directory) {
  if (!listed_.insert(directory).second) return false;
  if (watched_.size() < kMaxWatchesForDirectories) Watch(directory);
  return true;
}

bool ChangeWatcher::Inspect(const std::string& path, mode_t type) {
  // A directory's events miss a file that is changed in place.
  if (type == S_IFREG && watched_.size() < kMaxWatchesInAll) Watch(path);
  changes_.Check(path, seen_);
  const v1::FileRule* mark = session_.FindMark(v1::FileRule::WATCH, path);
  return mark != nullptr && !mark->only_itself();
}

UniqueFd ChangeWatcher::Subscribe(const std::string& path, uint32_t events) const {
  UniqueFd file(open(path.c_str(), O_EVTONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct kevent change {};
  change.ident = static_cast<uintptr_t>(file.get());
  change.filter = EVFILT_VNODE;
  change.flags = EV_ADD | EV_CLEAR;
  change.fflags = events;
  if (file && kevent(queue_, &change, 1, nullptr, 0, nullptr) != 0) file.Reset();
  return file;
}

void ChangeWatcher::Watch(const std::string& path) {
  if (watched_.contains(path)) return;
  UniqueFd file = Subscribe(path, NOTE_WRITE | NOTE_EXTEND | NOTE_DELETE | NOTE_RENAME);
  if (!file) return;
  paths_[static_cast<uintptr_t>(file.get())] = path;
  watched_[path] = std::move(file);
}

void ChangeWatcher::Note(const struct kevent& event) {
  if ((event.fflags & NOTE_RENAME) != 0) trees_.Check();
  const auto found = paths_.find(event.ident);
  if (found == paths_.end()) return;
  if ((event.fflags & (NOTE_DELETE | NOTE_RENAME)) != 0) gone_.insert(found->second);
  changed_.insert(found->second);
}

void ChangeWatcher::ForgetTree(const std::string& path) {
  for (auto entry = listed_.lower_bound(path);
       entry != listed_.end() && entry->starts_with(path);) {
    entry = IsWithin(*entry, path) ? listed_.erase(entry) : std::next(entry);
  }
  for (auto entry = watched_.lower_bound(path);
       entry != watched_.end() && entry->first.starts_with(path);) {
    const bool is_within = IsWithin(entry->first, path);
    if (is_within) paths_.erase(static_cast<uintptr_t>(entry->second.get()));
    entry = is_within ? watched_.erase(entry) : std::next(entry);
  }
}

void ChangeWatcher::CatchUp() {
  for (const std::string& path : std::exchange(gone_, {})) ForgetTree(path);
  for (const std::string& path : std::exchange(changed_, {})) {
    listed_.erase(path);
    if (const mode_t type = FileType(path); type != 0) search_.Consider(path, type);
    search_.Run(kWholeLook);
  }
}

void ChangeWatcher::Finish() {
  CatchUp();
  SearchEverything();
}

}  // namespace safehouse
