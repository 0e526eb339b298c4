#include "sandbox/warden/watcher/change_reporter.h"

#include "lib/base/file_times.h"
#include "lib/base/files.h"
#include "lib/base/open_without_links.h"
#include "lib/base/path_resolution.h"
#include "lib/base/platform.h"
#include "lib/base/quoting.h"
#include "lib/ipc/locations.h"
#include "lib/policy/rules.h"
#include "sandbox/guard/git_guard.h"
#include "sandbox/warden/watcher/display_state.h"
#include "sandbox/warden/watcher/json_changes.h"

namespace safehouse {
namespace {

constexpr size_t kMaxKeptBytes = 4 * kMebibyte;
constexpr size_t kMaxWatchedJsonBytes = 16 * kMebibyte;
constexpr size_t kMaxNamedMembers = 8;
constexpr size_t kMaxHistories = 10'000;
constexpr int kMaxAnnouncements = 10;

std::string ReviewCommand(const std::string& host) {
  return Cat("review it before anything runs it: less ", ShellQuote(host));
}

// A rule for the whole file outranks one for some of its keys.
const v1::FileRule* WatchRuleFor(const Session& session, const std::string& path) {
  const v1::FileRule* first = session.FindMark(v1::FileRule::WATCH, path);
  if (first == nullptr || first->json_keys().empty()) return first;
  for (const v1::FileRule& rule : session.policy().files()) {
    if (rule.effect() == v1::FileRule::WATCH && rule.json_keys().empty() && Matches(rule, path)) {
      return &rule;
    }
  }
  return first;
}

}  // namespace

ChangeReporter::Snapshot ChangeReporter::Take(const std::string& path) {
  const std::string host = session_.HostPathOf(path);
  Snapshot snapshot{FileType(host), {}, true};
  if (snapshot.type == S_IFLNK) snapshot.content = ReadLink(host).value_or("");
  if (snapshot.type != S_IFREG) return snapshot;
  const UniqueFd file = OpenWithoutLinks(host, O_RDONLY | O_NONBLOCK);
  const v1::FileRule* rule = WatchRuleFor(session_, path);
  const bool by_keys = rule != nullptr && !rule->json_keys().empty();
  const Result<std::string> content =
      file ? ReadAll(file.get(), by_keys ? kMaxWatchedJsonBytes : kMebibyte) : Fail("unreadable");
  struct stat status {};
  lstat(host.c_str(), &status);
  snapshot.complete = content && (by_keys || kept_bytes_ < kMaxKeptBytes || content->size() < 4096);
  snapshot.content = snapshot.complete ? *content : Cat(ChangeTimeMicros(status));
  // The few files that are watched by key must not use up the others' share.
  snapshot.cost = by_keys ? 0 : 2 * snapshot.content.size();
  return snapshot;
}

void ChangeReporter::NoteWriteIntent(const std::string& path, const Actor& actor) {
  const std::lock_guard lock(mutex_);
  if (!histories_.contains(path)) {
    if (histories_.size() >= kMaxHistories) return;
    const Snapshot now = Take(path);
    kept_bytes_ += now.cost;
    histories_[path] = {now, now, {}};
  }
  histories_[path].actor = actor;
}

void ChangeReporter::NoteUnseenWrites(const std::string& path) {
  const std::lock_guard lock(mutex_);
  unseen_writes_.insert(unseen_writes_.size() < kMaxHistories ? path : "/");
}

// The kernel does not say who changed a file. But where the warden is shown each write, it knows
// which files the session never asked to change.
bool ChangeReporter::IsSomeoneElses(const std::string& path, const History& history) const {
  if (kIsDarwin || history.actor.pid != 0 || !session_.Guarantees(Guarantee::kDenialLog) ||
      histories_.size() >= kMaxHistories) {
    return false;
  }
  for (std::string_view place = path; !unseen_writes_.contains(place); place = ParentOf(place)) {
    if (place == "/") return true;
  }
  return false;
}

void ChangeReporter::ReportEdit(const std::string& path, const History& history,
                                std::string_view why, const std::string& revert) {
  if (!IsSomeoneElses(path, history)) return Report(path, history.actor, why, revert, false);
  // Kept on record, since a session can race the syscall handler.
  v1::Denial change;
  change.set_operation(v1::OPERATION_WRITE);
  change.set_target(path);
  change.set_rule(std::string(why));
  change.set_quiet(true);
  change.set_sensitive(true);
  change.set_reported_change(true);
  session_.Record({0, "outside the session"}, "change", std::move(change));
}

void ChangeReporter::Check(const std::string& path, Seen seen) {
  const v1::FileRule* rule = WatchRuleFor(session_, path);
  if (rule == nullptr || !session_.CanWrite(path)) return;
  const std::lock_guard lock(mutex_);
  const Snapshot now = Take(path);
  History untracked;
  const bool known = histories_.contains(path);
  History& history = known || histories_.size() < kMaxHistories ? histories_[path] : untracked;
  if (!known) {
    kept_bytes_ += now.cost;
    struct stat status {};
    lstat(session_.HostPathOf(path).c_str(), &status);
    if (seen == Seen::kLater) history.original = Snapshot();
    if (seen == Seen::kAtStart && ChangeTimeMicros(status) < session_.started_micros()) {
      history.original = history.latest = now;
    }
  }
  if (now == history.latest) return;
  if (known) kept_bytes_ = kept_bytes_ + now.cost / 2 - history.latest.cost / 2;
  history.latest = now;
  // Neither a removal nor a return to the old content can run anything new.
  if (now.type == 0 || now == history.original) return;
  const auto is_whole_file = [](const Snapshot& one) {
    return one.type == S_IFREG && one.complete;
  };
  if (path.ends_with("codex/config.toml") && history.original && is_whole_file(*history.original) &&
      is_whole_file(now) && ChangesOnlyDisplayState(history.original->content, now.content)) {
    return;
  }
  if (rule->origin().source() == kGitSource) {
    CheckGitFile(path, history);
  } else if (!rule->json_keys().empty() && now.type == S_IFREG) {
    CheckJsonKeys(path, *rule, history);
  } else if (now.type != S_IFDIR && !(now.type == S_IFREG && now.content.empty())) {
    ReportEdit(path, history, DescribeRule(*rule, session_.policy().home()),
               RevertCommand(path, history));
  }
}

void ChangeReporter::CheckIntents() {
  const std::lock_guard lock(mutex_);
  for (const auto& [path, history] : histories_) {
    if (history.actor.pid != 0) Check(path, Seen::kLater);
    CheckGitWorktree(path, history);
  }
}

void ChangeReporter::CheckJsonKeys(const std::string& path, const v1::FileRule& rule,
                                   History& history) {
  const Snapshot& now = history.latest;
  if (now.content.empty()) return;  // still being written
  const std::string host = session_.HostPathOf(path);
  const std::string described = DescribeRule(rule, session_.policy().home());
  const auto changes =
      now.complete ? CompareJsonMembers(history.original.value_or(Snapshot()).content, now.content,
                                        {rule.json_keys().begin(), rule.json_keys().end()})
                   : std::nullopt;
  std::string why = Cat("it can no longer be checked: ", described);
  std::string revert = ReviewCommand(host);
  // Half-written, and to be looked at again.
  if (!changes && Take(path) != now) return;
  if (changes && changes->members.empty()) return;
  if (changes) {
    Strings named = changes->members;
    if (named.size() > kMaxNamedMembers) {
      named.resize(kMaxNamedMembers);
      named.push_back(Cat("and ", changes->members.size() - kMaxNamedMembers, " more"));
    }
    for (std::string& name : named) name = Printable(name.substr(0, 200));
    why = Cat("added or changed ", Join(named, ", "), ": ", described);
    // Written anew at each save, so that reverting loses nothing else of the session's.
    const std::string backup = BackupPath(host, session_.id());
    if (history.original && history.original->complete &&
        MakeDirectories(std::string(ParentOf(backup))) &&
        WriteFileAtomically(backup, changes->reverted)) {
      revert = ShellJoin({"cp", backup, host});
    }
  }
  if (std::exchange(history.reported, why) != why) ReportEdit(path, history, why, revert);
}

std::string ChangeReporter::BackupPath(const std::string& host, std::string_view version) const {
  return Cat(session_.setup().state_directory(), "/originals/",
             StableDigest(Cat(host, '\0', version)));
}

std::string ChangeReporter::RevertCommand(const std::string& path, const History& history) const {
  const std::string host = session_.HostPathOf(path);
  std::string review = ReviewCommand(host);
  // Through a folder that the session swapped for a link, a command would change some other file.
  if (!history.original || !history.original->complete ||
      !ResolvePath(ParentOf(host)).links.empty())
    return review;
  const Snapshot& original = *history.original;
  if (original.type == 0) return ShellJoin({"rm", host});
  if (original.type == S_IFLNK) return ShellJoin({"ln", "-sfn", "--", original.content, host});
  const std::string backup = BackupPath(host, original.content);
  if (original.type != S_IFREG || !MakeDirectories(std::string(ParentOf(backup))) ||
      (utimensat(AT_FDCWD, backup.c_str(), nullptr, 0) != 0 &&
       !WriteFileAtomically(backup, original.content))) {
    return review;
  }
  // Copying onto a link that the session left would write to its target.
  const std::string copy = ShellJoin({"cp", backup, host});
  return history.latest.type == S_IFREG ? copy : Cat(ShellJoin({"rm", host}), " && ", copy);
}

void ChangeReporter::ReportAppearance(const std::string& path, const v1::FileRule& rule) {
  const std::lock_guard lock(mutex_);
  const std::string host = session_.HostPathOf(path);
  // Moved aside and not removed, since it may be the user who made it.
  const std::string revert = ShellJoin({"mv", host, host + ".rejected"});
  const std::string why = DescribeRule(rule, session_.policy().home());
  // Saving a grant makes this file, which opens nothing until it is approved.
  if (BaseName(path) == kProjectPolicyName) return ReportEdit(path, {}, why, revert);
  Report(path, {}, why, revert, /*announce=*/rule.origin().source() == kGitSource);
}

void ChangeReporter::Report(const std::string& path, const Actor& actor, std::string_view why,
                            const std::string& revert, bool announce) {
  v1::Denial change;
  change.set_operation(v1::OPERATION_WRITE);
  change.set_target(path);
  change.set_rule(std::string(why));
  change.set_fix(revert);
  change.set_sensitive(true);
  change.set_reported_change(true);
  // Without a process it may be the user's own edit: the kernel does not say who changed a file.
  session_.Record(actor.pid == 0 ? Actor{0, "unknown"} : actor, "change", std::move(change));

  const std::string& terminal = session_.setup().terminal();
  if (!announce || terminal.empty() || ++announcements_ > kMaxAnnouncements) return;
  if (const auto screen = OpenFile(terminal, O_WRONLY | O_NOCTTY | O_NONBLOCK)) {
    (void)WriteAll(screen->get(), Cat("\r\nsafehouse: ", Printable(path), " changed: ",
                                      Printable(why), "\r\n  revert: ", Printable(revert), "\r\n"));
  }
}

}  // namespace safehouse
