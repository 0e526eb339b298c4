#include "sandbox/resolve/launch_history.h"

#include <sys/file.h>

#include <cstring>
#include <map>
#include <mutex>

#include "lib/base/clock.h"
#include "lib/base/file_times.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"

namespace safehouse {
namespace {

std::string HistoryPath(std::string_view state_directory, std::string_view kind,
                        std::string_view subject) {
  return Cat(state_directory, "/projects-v1/", kind, "-", StableDigest(subject));
}

// A list is its paths with a null byte between them. Only Safehouse writes one, so it has no limit.
std::optional<Strings> ReadPaths(const std::string& file) {
  const Result<std::string> list = ReadFile(file, SIZE_MAX);
  if (!list) return std::nullopt;
  Strings paths;
  for (const std::string_view path : Split(*list, '\0')) {
    if (path.starts_with('/')) paths.push_back(NormalizePath(path));
  }
  return paths;
}

Result<> WritePaths(const std::string& file, const Strings& paths) {
  TRY(MakeDirectories(std::string(ParentOf(file))));
  return WriteFileAtomically(file, Join(paths, std::string_view("\0", 1)));
}

// In microseconds. A tree's file is an array of these.
struct Period {
  int64_t start = 0;
  int64_t end = INT64_MAX;
};

// Past this size a file grows by at most one period an hour.
constexpr off_t kCrowdedFileBytes = 65536;
constexpr auto kPeriodBytes = static_cast<off_t>(sizeof(Period));

// Live grants arrive on threads of their own.
std::mutex periods_mutex;

Result<off_t> AppendPeriod(const std::string& path) {
  const UniqueFd file = TRY(OpenFile(path, O_RDWR | O_CREAT));
  struct stat status {};
  // The start is read off the file system's clock, which stamps the files that we will judge.
  if (flock(file.get(), LOCK_EX) != 0 || futimens(file.get(), nullptr) != 0 ||
      fstat(file.get(), &status) != 0) {
    return FailWithErrno("cannot update", path);
  }
  Period period{ChangeTimeMicros(status)};
  off_t offset = status.st_size - status.st_size % kPeriodBytes;
  Period last;
  if (offset > kCrowdedFileBytes &&
      pread(file.get(), &last, sizeof last, offset - kPeriodBytes) == kPeriodBytes &&
      last.end != INT64_MAX && period.start - last.end < kMicrosPerHour) {
    period.start = last.start;
    offset -= kPeriodBytes;
  }
  if (pwrite(file.get(), &period, sizeof period, offset) != kPeriodBytes) {
    return FailWithErrno("cannot update", path, "free some disk space");
  }
  return offset;
}

bool AnyPeriodHolds(std::string_view periods, int64_t time) {
  for (Period period; periods.size() >= sizeof period; periods.remove_prefix(sizeof period)) {
    std::memcpy(&period, periods.data(), sizeof period);
    if (period.start <= time && time <= period.end) return true;
  }
  return false;
}

}  // namespace

bool KeepsWriteHistory(const v1::FileRule& rule) {
  // Every session may write the toolchains' caches. A module's name pattern gives no say over the
  // folder that it starts from.
  return Allows(rule, v1::ACCESS_WRITE) &&
         (rule.layer() >= layer::kFeatures || !IsBuiltIn(rule.origin())) && !rule.only_itself() &&
         (rule.pattern().empty() || !IsBuiltIn(rule.origin()));
}

Result<WritePeriods> WritePeriods::Begin(std::string_view state_directory,
                                         const v1::Policy& policy) {
  WritePeriods begun;
  for (const v1::FileRule& rule : policy.files()) TRY(begun.Add(state_directory, rule));
  return begun;
}

Result<> WritePeriods::Add(std::string_view state_directory, const v1::FileRule& rule) {
  if (!KeepsWriteHistory(rule)) return {};
  const std::lock_guard lock(periods_mutex);
  std::string file = HistoryPath(state_directory, "writable", rule.path());
  if (periods_.empty()) TRY(MakeDirectories(std::string(ParentOf(file))));
  const off_t offset = TRY(AppendPeriod(file));
  periods_.push_back({std::move(file), offset});
  return {};
}

void WritePeriods::End() const {
  const std::lock_guard lock(periods_mutex);
  const int64_t now = NowMicros();
  for (const OpenPeriod& period : periods_) {
    const Result<UniqueFd> file = OpenFile(period.file, O_WRONLY);
    if (file && lseek(file->get(), period.offset + off_t{sizeof now}, SEEK_SET) >= 0) {
      (void)WriteAll(file->get(), {reinterpret_cast<const char*>(&now), sizeof now});
    }
  }
}

bool WasEverWritable(std::string_view state_directory, std::string_view path) {
  return FileType(HistoryPath(state_directory, "writable", path)) != 0 ||
         (path != "/" && WasEverWritable(state_directory, ParentOf(path)));
}

bool SessionMayHaveWritten(std::string_view state_directory, const std::string& path) {
  return !SessionMayHaveWrittenAmong(state_directory, {path}).empty();
}

Strings SessionMayHaveWrittenAmong(std::string_view state_directory, const Strings& paths) {
  // Before the periods are read, so that none can begin unseen between the two.
  std::map<std::string_view, std::vector<std::pair<const std::string*, int64_t>>> changes_by_tree;
  for (const std::string& path : paths) {
    struct stat file {};
    if (lstat(path.c_str(), &file) != 0 || file.st_uid != getuid()) continue;
    for (std::string_view tree = S_ISLNK(file.st_mode) ? ParentOf(path) : path;;
         tree = ParentOf(tree)) {
      changes_by_tree[tree].emplace_back(&path, ChangeTimeMicros(file));
      if (tree == "/") break;
    }
  }
  Strings written;
  for (const auto& [tree, changes] : changes_by_tree) {
    const auto periods =
        ReadFileIfPresent(HistoryPath(state_directory, "writable", tree), 64 * kMebibyte);
    for (const auto& [path, time] : changes) {
      if (!periods || (*periods && AnyPeriodHolds(**periods, time))) written.push_back(*path);
    }
  }
  return written;
}

bool ChangedWhileGranted(std::string_view state_directory, std::string_view tree,
                         const std::string& path) {
  struct stat file {};
  if (lstat(path.c_str(), &file) != 0) return false;
  const auto periods =
      ReadFileIfPresent(HistoryPath(state_directory, "writable", tree), 64 * kMebibyte);
  return !periods || AnyPeriodHolds(periods->value_or(""), ChangeTimeMicros(file));
}

Strings SessionMayHavePlaced(std::string_view state_directory, const std::string& path) {
  Strings changed;
  std::string above;  // the periods of the trees that hold `name`
  std::string name = "/";
  const std::vector<std::string_view> components = PathComponents(path);
  for (size_t i = 0; i <= components.size(); ++i) {
    if (i > 0) name = JoinPath(name, components[i - 1]);
    // Before the periods are read, so that none can begin unseen between the two.
    struct stat file {};
    if (lstat(name.c_str(), &file) != 0) return {path};
    const auto read =
        ReadFileIfPresent(HistoryPath(state_directory, "writable", name), 64 * kMebibyte);
    if (!read) return {path};
    std::string own = read->value_or("");
    own.resize(own.size() - own.size() % sizeof(Period));
    // A writable folder changes with its contents, but only a grant above it lets it be moved.
    const int64_t time = ChangeTimeMicros(file);
    if (file.st_uid == getuid() &&
        (AnyPeriodHolds(above, time) || (name == path && AnyPeriodHolds(own, time)))) {
      changed.push_back(name);
    }
    above += own;
  }
  return changed;
}

std::optional<Strings> RecallSearch(std::string_view state_directory, std::string_view search) {
  return ReadPaths(HistoryPath(state_directory, "searched", search));
}

Result<> RememberSearch(std::string_view state_directory, std::string_view search,
                        const Strings& paths) {
  return WritePaths(HistoryPath(state_directory, "searched", search), paths);
}

Strings RecallSecrets(std::string_view state_directory, std::string_view workdir) {
  Strings paths = ReadPaths(HistoryPath(state_directory, "secrets", workdir)).value_or(Strings());
  std::erase_if(paths, [&](const std::string& path) { return !IsStrictlyWithin(path, workdir); });
  return paths;
}

Result<> RememberSecrets(std::string_view state_directory, std::string_view workdir,
                         const Strings& paths) {
  return WritePaths(HistoryPath(state_directory, "secrets", workdir), paths);
}

Strings RecallRepositories(std::string_view state_directory) {
  return ReadPaths(HistoryPath(state_directory, "repositories", "all")).value_or(Strings());
}

// By appending, so that launches at the same moment lose nothing of each other's.
Result<> RememberRepository(std::string_view state_directory, std::string_view root) {
  const std::string path = HistoryPath(state_directory, "repositories", "all");
  TRY(MakeDirectories(std::string(ParentOf(path))));
  const UniqueFd file = TRY(OpenFile(path, O_WRONLY | O_CREAT | O_APPEND));
  return WriteAll(file.get(), Cat('\0', root));
}

}  // namespace safehouse
