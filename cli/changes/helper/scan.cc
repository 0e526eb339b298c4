#include "cli/changes/helper/scan.h"

#include <span>
#include <unordered_map>

#include "cli/changes/helper/overlay.h"
#include "cli/changes/helper/parallel.h"
#include "cli/changes/helper/survey.h"
#include "lib/tree/bytes.h"
#include "lib/tree/system.h"

namespace safehouse::copy {
namespace {

const char* LastName(const std::string& path) { return path.c_str() + (path.rfind('/') + 1); }

struct Directory {
  std::string path;
  bool has_same_names = false;  // as the baseline, so it need not be listed
};

// What the scan of one directory found.
struct Findings {
  std::vector<Directory> subdirectories;
  std::vector<Change> changes;
};

class Scan {
 public:
  explicit Scan(const Workspace& workspace)
      : workspace_(workspace), seen_(static_cast<size_t>(workspace.baseline.entries_size())) {
    // Neighbours mostly share their directory.
    auto latest = children_.end();
    for (size_t i = 0; i < seen_.size(); ++i) {
      const std::string_view path = EntryAt(i).path();
      const size_t slash = path.rfind('/');
      const std::string_view parent = path.substr(0, slash == std::string_view::npos ? 0 : slash);
      if (i == 0 || latest->first != parent) latest = children_.try_emplace(parent).first;
      latest->second.push_back(i);
    }
  }

  Result<std::vector<Change>> Run() {
    std::vector<Change> changes;
    for (std::vector<Directory> level(1); !level.empty();) {
      std::vector<Findings> findings(level.size());
      TRY(ForEachInParallel(level.size(), [&](size_t i) { return Visit(level[i], findings[i]); }));
      level.clear();
      for (Findings& found : findings) {
        std::move(found.subdirectories.begin(), found.subdirectories.end(),
                  std::back_inserter(level));
        std::move(found.changes.begin(), found.changes.end(), std::back_inserter(changes));
      }
    }
    AddDeletions(changes);
    std::ranges::sort(changes, {}, &Change::path);
    return changes;
  }

 private:
  const v1::CopyEntry& EntryAt(size_t position) const {
    return workspace_.baseline.entries(static_cast<int>(position));
  }

  Result<> Visit(const Directory& directory, Findings& findings) {
    // A running session may remove things under our feet.
    const Result<UniqueFd> opened = workspace_.tree.OpenDirectory(directory.path);
    if (!opened) return IsAbsence(opened.error()) ? Result<>() : Failure(opened.error());
    const auto found = children_.find(directory.path);
    const std::span<const size_t> known =
        found == children_.end() ? std::span<const size_t>() : found->second;
    if (directory.has_same_names) {
      for (const size_t position : known) {
        TRY(Examine(opened->get(), EntryAt(position).path(), position, findings));
      }
      return {};
    }
    std::unordered_map<std::string_view, size_t> positions(known.size());
    for (const size_t position : known)
      positions.emplace(LastName(EntryAt(position).path()), position);
    for (const DirectoryEntry& entry : TRY(ListAt(opened->get()))) {
      const auto start = positions.find(entry.name);
      TRY(Examine(opened->get(), ChildPath(directory.path, entry.name),
                  start == positions.end() ? std::nullopt : std::optional(start->second),
                  findings));
    }
    return {};
  }

  Result<> Examine(int directory, const std::string& path, std::optional<size_t> position,
                   Findings& findings) {
    const char* name = LastName(path);
    struct stat status {};
    if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
      return errno == ENOENT ? Result<>() : FailWithErrno("cannot examine", path);
    }
    if (IsWhiteout(status)) return {};
    if (!position) return Compare(directory, name, path, status, nullptr, findings);
    seen_[*position] = 1;
    const v1::CopyEntry& start = EntryAt(*position);
    if (start.inode() == status.st_ino && start.changed_nanos() == ChangedNanos(status)) {
      if (S_ISREG(status.st_mode)) return {};
      if (start.is_listed() && (status.st_mode & (S_IFMT | 0500)) == (S_IFDIR | 0500)) {
        findings.subdirectories.push_back({path, true});
        return {};
      }
    }
    return Compare(directory, name, path, status, &start, findings);
  }

  Result<> Compare(int directory, const std::string& name, const std::string& path,
                   const struct stat& status, const v1::CopyEntry* start,
                   Findings& findings) const {
    if (S_ISDIR(status.st_mode) && IsObjectDirectory(path)) return {};
    Change change{.path = path, .start = start};
    change.now.set_path(path);
    change.now.set_inode(status.st_ino);
    change.now.set_changed_nanos(ChangedNanos(status));
    *change.now.mutable_node() =
        S_ISLNK(status.st_mode) ? TRY(InspectAt(directory, name)) : NodeFrom(status);
    const Node& node = change.after();
    if (path.size() > kLongestPath) {
      change.obstacle = "its path is too long";
    } else if (!IsLink(node) && !IsFile(node) && !IsDirectory(node)) {
      change.obstacle = "it is a socket, a FIFO or a device";
    } else if (!IsLink(node) &&
               faccessat(directory, name.c_str(), IsFile(node) ? R_OK : R_OK | X_OK, 0) != 0) {
      change.obstacle = "its mode forbids reading it";
    } else if (IsFile(node)) {
      change.has_same_bytes =
          IsFile(change.before()) && TRY(HasStartingBytes(directory, name, change));
      if (change.has_same_bytes && node.mode() == change.before().mode()) return {};
    } else {
      if (IsDirectory(node)) findings.subdirectories.push_back({path});
      if (LooksSame(node, change.before())) return {};
    }
    findings.changes.push_back(std::move(change));
    return {};
  }

  Result<bool> HasStartingBytes(int directory, const std::string& name,
                                const Change& change) const {
    if (change.before().size() != change.after().size()) return false;
    const Result<UniqueFd> file = OpenRegularAt(directory, name);
    if (!file) return false;
    if (change.start->is_kept()) {
      const std::string kept = TRY(workspace_.contents.Read(*change.start));
      return kept == TRY(ReadAt(file->get(), 0, kept.size()));
    }
    const std::optional<UniqueFd> original = workspace_.OpenUnchangedOriginal(*change.start);
    return original ? HaveSameBytes(original->get(), file->get()) : false;
  }

  void AddDeletions(std::vector<Change>& changes) const {
    // What lies under a directory that cannot be entered is unknown, not gone.
    Strings obstructed;
    for (const Change& change : changes) {
      if (!change.obstacle.empty() && IsDirectory(change.before()))
        obstructed.push_back(change.path);
    }
    for (size_t i = 0; i < seen_.size(); ++i) {
      if (seen_[i] != 0) continue;
      const v1::CopyEntry& entry = EntryAt(i);
      const auto hides = [&](const std::string& above) { return IsAtOrUnder(entry.path(), above); };
      if (std::ranges::none_of(obstructed, hides)) {
        changes.push_back({.path = entry.path(), .start = &entry});
      }
    }
  }

  const Workspace& workspace_;
  std::unordered_map<std::string_view, std::vector<size_t>> children_;  // positions, by directory
  std::vector<char> seen_;  // not vector<bool>: threads write neighbouring elements
};

}  // namespace

Result<std::vector<Change>> ScanCopy(const Workspace& workspace) { return Scan(workspace).Run(); }

}  // namespace safehouse::copy
