#include "copy/scan.h"

#include <unordered_map>

#include "copy/files/bytes.h"
#include "copy/files/parallel.h"
#include "copy/files/system.h"
#include "copy/snapshot.h"

namespace safehouse::copy {
namespace {

// What the scan of one directory found.
struct Findings {
  Strings subdirectories;
  std::vector<Change> changes;
};

class Scan {
 public:
  explicit Scan(const Workspace& workspace)
      : workspace_(workspace), seen_(static_cast<size_t>(workspace.baseline.entries_size())) {
    positions_.reserve(seen_.size());
    for (size_t i = 0; i < seen_.size(); ++i) positions_.emplace(EntryAt(i).path(), i);
  }

  Result<std::vector<Change>> Run() {
    std::vector<Change> changes;
    for (Strings level{""}; !level.empty();) {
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
    std::sort(changes.begin(), changes.end(),
              [](const Change& first, const Change& second) { return first.path < second.path; });
    return changes;
  }

 private:
  const v1::CopyEntry& EntryAt(size_t position) const {
    return workspace_.baseline.entries(static_cast<int>(position));
  }

  Result<> Visit(const std::string& path, Findings& findings) {
    // A running session may remove things under our feet.
    const Result<UniqueFd> directory = workspace_.tree.OpenDirectory(path);
    if (!directory) return IsAbsence(directory.error()) ? Result<>() : Failure(directory.error());
    std::string child = path.empty() ? "" : path + "/";
    const size_t prefix = child.size();
    for (const DirectoryEntry& entry : TRY(ListAt(directory->get()))) {
      child.resize(prefix);
      child += entry.name;
      struct stat status {};
      if (fstatat(directory->get(), entry.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
        if (errno == ENOENT) continue;
        return FailWithErrno("cannot examine", child);
      }
      TRY(Examine(directory->get(), entry.name, child, status, findings));
    }
    return {};
  }

  Result<> Examine(int directory, const std::string& name, const std::string& path,
                   const struct stat& status, Findings& findings) {
    const v1::CopyEntry* start = nullptr;
    if (const auto known = positions_.find(path); known != positions_.end()) {
      start = &EntryAt(known->second);
      seen_[known->second] = 1;
      if (S_ISREG(status.st_mode) && start->inode() == status.st_ino &&
          start->changed_nanos() == ChangedNanos(status)) {
        return {};
      }
    }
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
      if (IsDirectory(node)) findings.subdirectories.push_back(path);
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
      if (std::none_of(obstructed.begin(), obstructed.end(), hides)) {
        changes.push_back({.path = entry.path(), .start = &entry});
      }
    }
  }

  const Workspace& workspace_;
  std::unordered_map<std::string_view, size_t> positions_;
  std::vector<char> seen_;  // not vector<bool>: threads write neighbouring elements
};

}  // namespace

Result<std::vector<Change>> ScanCopy(const Workspace& workspace) { return Scan(workspace).Run(); }

}  // namespace safehouse::copy
