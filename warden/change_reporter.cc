#include "warden/change_reporter.h"

#include "common/files.h"
#include "common/quoting.h"
#include "core/rules.h"
#include "sandbox/file_times.h"
#include "sandbox/git_guard.h"

namespace safehouse {
namespace {

constexpr size_t kMaxKeptBytes = 4 * kMebibyte;
constexpr size_t kMaxHistories = 10'000;
constexpr int kMaxAnnouncements = 10;

bool PlansCommands(std::string_view todo) {
  const std::vector<std::string_view> lines = SplitLines(todo);
  return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
    const std::string_view word = Trim(line).substr(0, Trim(line).find_first_of(" \t"));
    return word == "x" || word == "exec";
  });
}

// The pointer files that git writes for submodules and worktrees lead into guarded ground.
bool PointsIntoGuardedGit(const v1::Policy& policy, const std::string& path,
                          std::string_view content) {
  constexpr std::string_view kPrefix = "gitdir: ";
  if (content.empty()) return true;  // still being written
  return content.starts_with(kPrefix) &&
         IsInGuardedGit(policy,
                        NormalizePath(Trim(content.substr(kPrefix.size())), ParentOf(path)));
}

}  // namespace

ChangeReporter::Snapshot ChangeReporter::Take(const std::string& path) {
  const std::string host = session_.HostPathOf(path);
  Snapshot snapshot{FileType(host), {}, true};
  if (snapshot.type == S_IFLNK) snapshot.content = ReadLink(host).value_or("");
  if (snapshot.type != S_IFREG) return snapshot;
  const Result<UniqueFd> file = OpenFile(host, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  const Result<std::string> content = file ? ReadAll(file->get(), kMebibyte) : Fail("unreadable");
  struct stat status {};
  lstat(host.c_str(), &status);
  snapshot.complete = content && (kept_bytes_ < kMaxKeptBytes || content->size() < 4096);
  snapshot.content = snapshot.complete ? *content : Cat(ChangeTimeMicros(status));
  return snapshot;
}

void ChangeReporter::NoteWriteIntent(const std::string& path, const Actor& actor) {
  const std::lock_guard lock(mutex_);
  if (!histories_.contains(path)) {
    if (histories_.size() >= kMaxHistories) return;
    const Snapshot now = Take(path);
    kept_bytes_ += 2 * now.content.size();
    histories_[path] = {now, now, {}};
  }
  histories_[path].actor = actor;
}

void ChangeReporter::Check(const std::string& path, Seen seen) {
  const v1::FileRule* rule = session_.FindMark(v1::FileRule::WATCH, path);
  if (rule == nullptr || !session_.CanWrite(path)) return;
  const std::lock_guard lock(mutex_);
  const Snapshot now = Take(path);
  History untracked;
  const bool known = histories_.contains(path);
  History& history = known || histories_.size() < kMaxHistories ? histories_[path] : untracked;
  if (!known) {
    kept_bytes_ += 2 * now.content.size();
    struct stat status {};
    lstat(session_.HostPathOf(path).c_str(), &status);
    if (seen == Seen::kLater) history.original = Snapshot();
    if (seen == Seen::kAtStart && ChangeTimeMicros(status) < session_.started_micros()) {
      history.original = history.latest = now;
    }
  }
  if (now == history.latest) return;
  history.latest = now;
  // Neither a removal nor a return to the old content can run anything new.
  if (now.type == 0 || now == history.original) return;
  if (rule->origin().source() == kGitSource) {
    CheckGitFile(path, history);
  } else if (now.type != S_IFDIR && !(now.type == S_IFREG && now.content.empty())) {
    Report(path, history.actor, DescribeRule(*rule, session_.policy().home()),
           RevertCommand(path, history), /*announce=*/false);
  }
}

void ChangeReporter::CheckIntents() {
  const std::lock_guard lock(mutex_);
  for (const auto& [path, history] : histories_) {
    if (history.actor.pid != 0) Check(path, Seen::kLater);
  }
}

void ChangeReporter::CheckGitFile(const std::string& path, const History& history) {
  const v1::Policy& policy = session_.policy();
  const std::string_view name = BaseName(path);
  const std::string folder(ParentOf(path));
  const Snapshot& now = history.latest;
  // Git takes any folder with a HEAD for a repository, whatever it is called.
  const bool in_repository = ClassifyGitFile(policy, path) != GitFile::kOther ||
                             FileType(session_.HostPathOf(JoinPath(folder, "HEAD"))) != 0;
  std::string_view why;
  if (now.type == S_IFDIR) return;
  if (name == "HEAD") {
    const auto config = histories_.find(JoinPath(folder, "config"));
    if (config != histories_.end() && history.original == Snapshot() &&
        config->second.latest != config->second.original) {
      CheckGitConfig(config->first, config->second);
    }
  } else if (name.starts_with("config")) {
    if (in_repository) CheckGitConfig(path, history);
  } else if (name == "commondir") {
    const bool ordinary = now.content.empty() || (now.content == kOrdinaryCommonDirectory &&
                                                  BaseName(ParentOf(folder)) == "worktrees");
    if (in_repository && !ordinary) why = "it sends git to other hooks and configuration";
  } else if (name == "hooks") {
    if (in_repository && now.type == S_IFLNK) why = "git would run the hooks that it leads to";
  } else if (name == ".git") {
    if (now.type != S_IFREG || !PointsIntoGuardedGit(policy, path, now.content)) {
      why = "it sends git to other hooks and configuration";
    }
  } else if (!now.complete || PlansCommands(now.content)) {
    why = "`git rebase --continue` would run its commands";
  }
  if (!why.empty()) Report(path, history.actor, why, RevertCommand(path, history), true);
}

void ChangeReporter::CheckGitConfig(const std::string& path, const History& history) {
  const Snapshot& now = history.latest;
  const Result<GitConfig> after =
      now.type == S_IFREG && now.complete ? ParseGitConfig(now.content) : Fail("unreadable");
  if (!after) {
    if (now.type == 0 || now.type == S_IFDIR) return;
    return Report(path, history.actor, "git's configuration can no longer be checked",
                  RevertCommand(path, history), true);
  }
  const GitConfig before =
      ParseGitConfig(history.original.value_or(Snapshot()).content).value_or(GitConfig());
  for (const GitSetting& setting : UnsafeGitSettings(session_.policy(), path, before, *after)) {
    const std::optional<std::string> old = FindGitSetting(before, setting.Key());
    // From outside the repository, whose other files may be just as untrustworthy.
    Strings revert{"git",
                   "-C",
                   "/",
                   "config",
                   "--file",
                   session_.HostPathOf(path),
                   old ? "--replace-all" : "--unset-all",
                   setting.Key()};
    if (old) revert.push_back(*old);
    Report(path, history.actor, Cat(setting.Key(), " is not known to be safe for your own git"),
           ShellJoin(revert), true);
  }
}

std::string ChangeReporter::RevertCommand(const std::string& path, const History& history) const {
  const std::string host = session_.HostPathOf(path);
  std::string review = Cat("review it before anything runs it: less ", ShellQuote(host));
  if (!history.original || !history.original->complete) return review;
  const Snapshot& original = *history.original;
  if (original.type == 0) return ShellJoin({"rm", host});
  if (original.type == S_IFLNK) return ShellJoin({"ln", "-sfn", "--", original.content, host});
  const std::string backup = Cat(session_.setup().state_directory(), "/originals/",
                                 StableDigest(Cat(host, '\0', original.content)));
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
  Report(path, {}, DescribeRule(rule, session_.policy().home()),
         ShellJoin({"mv", host, host + ".rejected"}), /*announce=*/false);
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
