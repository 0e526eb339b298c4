
#include <mutex>
#include <span>

#include "cli/changes/helper/parallel.h"
#include "cli/changes/helper/survey.h"
#include "lib/base/paths.h"
#include "lib/base/platform.h"
#include "lib/tree/bytes.h"
#include "lib/tree/system.h"
#include "sandbox/resolve/secret_files.h"

namespace safehouse::copy {
namespace {

constexpr size_t kBatchSize = 256;
// Up to here, one read serves both the copy and the kept bytes, and beats a clone.
constexpr uint64_t kSmallFile = uint64_t{16} << 10;

// Files and links of one folder.
struct Batch {
  size_t folder = 0;
  std::span<const DirectoryEntry> names;
  std::vector<v1::CopyEntry> entries{};
};

class Snapshot {
 public:
  Snapshot(const SnapshotRequest& request, const Tree& upper, const Tree& lower)
      : request_(request),
        folders_(request.survey.folders),
        stamps_(folders_.size()),
        upper_(upper),
        lower_(lower) {}

  Result<> Take(v1::CopyBaseline& baseline) {
    Survey& survey = request_.survey;
    for (size_t depth = 1; depth < survey.depths(); ++depth) {
      TRY(survey.ForEachAt(depth, [&](const Folder& folder) { return MakeFolder(folder); }));
    }
    for (size_t i = 0; i < folders_.size(); ++i) {
      const std::span files(folders_[i].files);
      for (size_t start = 0; start < files.size(); start += kBatchSize) {
        batches_.push_back({i, files.subspan(start, std::min(kBatchSize, files.size() - start))});
      }
      total_ += files.size();
    }
    TRY(ForEachInParallel(batches_.size(),
                          [&](size_t index) { return CopyBatch(batches_[index]); }));
    for (size_t depth = survey.depths(); depth-- > 0;) {
      TRY(survey.ForEachAt(depth, [&](const Folder& folder) { return FinishFolder(folder); }));
    }
    Record(baseline);
    return {};
  }

 private:
  const Tree& LayerOf(const Folder& folder) const { return folder.is_carried ? lower_ : upper_; }

  Result<> MakeFolder(const Folder& folder) const {
    const auto make_in = [&](const Tree& layer) -> Result<> {
      const UniqueFd parent = TRY(layer.OpenDirectory(folders_[folder.parent].path));
      if (mkdirat(parent.get(), NamePart(folder.path).c_str(), 0700) == 0) return {};
      return FailWithErrno("cannot copy", folder.path);
    };
    if (folder.holds_carried) TRY(make_in(lower_));
    return Exists(folder.node) ? make_in(LayerOf(folder)) : Result<>();
  }

  Result<> FinishFolder(const Folder& folder) {
    if (!Exists(folder.node)) return {};
    const UniqueFd made = TRY(LayerOf(folder).OpenDirectory(folder.path));
    TRY(SetModeAndTime(made.get(), PermissionsOf(folder.node), folder.node.modified_nanos()));
    const struct stat status = TRY(StatusOf(made.get()));
    stamps_[static_cast<size_t>(&folder - folders_.data())] = {status.st_ino, ChangedNanos(status)};
    return {};
  }

  void Record(v1::CopyBaseline& baseline) {
    std::vector<v1::CopyBaseline> packed(folders_.size());
    for (size_t i = 0; i < folders_.size(); ++i) {
      const Folder& folder = folders_[i];
      if (folder.path.empty() || !Exists(folder.node) || IsObjectDirectory(folder.path)) continue;
      v1::CopyEntry& entry = *(folder.is_carried ? packed[folder.parent] : baseline).add_entries();
      entry.set_path(folder.path);
      *entry.mutable_node() = folder.node;
      if (folder.is_carried) continue;
      entry.set_inode(stamps_[i].first);
      entry.set_changed_nanos(stamps_[i].second);
      entry.set_is_listed(true);
    }
    for (Batch& batch : batches_) {
      const Folder& folder = folders_[batch.folder];
      if (IsObjectDirectory(folder.path)) continue;
      for (v1::CopyEntry& entry : batch.entries) {
        *(folder.is_carried ? packed[batch.folder] : baseline).add_entries() = std::move(entry);
      }
    }
    for (size_t i = 0; i < folders_.size(); ++i) {
      if (!folders_[i].is_carried && !folders_[i].holds_carried) continue;
      v1::CopyCarriedFolder& carried = *baseline.add_carried();
      carried.set_path(folders_[i].path);
      carried.set_entries(packed[i].SerializeAsString());
    }
  }

  Result<> CopyBatch(Batch& batch) {
    const Folder& folder = folders_[batch.folder];
    const Result<UniqueFd> from = request_.source.OpenDirectory(folder.path);
    if (!from) return IsOutOfReach(from.error()) ? Result<>() : Failure(from.error());
    const UniqueFd to = TRY(LayerOf(folder).OpenDirectory(folder.path));
    const bool keeps = request_.contents != nullptr && !folder.is_ignored && !folder.is_git;
    for (const DirectoryEntry& child : batch.names) {
      v1::CopyEntry entry;
      entry.set_path(ChildPath(folder.path, child.name));
      const std::string absolute = JoinPath(request_.source.path(), entry.path());
      if (entry.path().size() > kLongestPath) continue;
      if (!request_.evaluator.CanRead(absolute)) {
        if (kIsDarwin || child.type != S_IFREG || folder.is_carried ||
            request_.evaluator.FindViewRule(absolute) == nullptr) {
          continue;
        }
        TRY(Explained(MakePlaceForView(to.get(), child.name, entry), "cannot copy ", absolute));
        batch.entries.push_back(std::move(entry));
        continue;
      }
      Result<> copied;
      if (child.type == S_IFLNK) {
        copied = CopyLink(from->get(), to.get(), child.name, entry);
      } else if (child.type == S_IFREG) {
        // A file that may be given a secret later is never shared.
        const v1::FileRule* rule = request_.evaluator.FindContentRule(absolute);
        if (rule != nullptr && RuleFindsSecret(*rule, from->get(), child.name)) continue;
        const bool is_suspect = rule != nullptr && !IsBroadContentRule(*rule);
        if (!folder.is_carried || is_suspect ||
            !ShareFile(from->get(), to.get(), child.name, entry)) {
          copied = CopyFile(from->get(), to.get(), child.name, keeps, entry);
        }
      }
      TRY(Explained(std::move(copied), "cannot copy ", absolute));
      if (folder.is_carried) entry.clear_inode();
      if (Exists(entry.node())) batch.entries.push_back(std::move(entry));
    }
    const std::lock_guard lock(progress_mutex_);
    done_ += batch.names.size();
    if (request_.progress) request_.progress(done_, total_);
    return {};
  }

  // The warden shows a closed file's view over this empty one. It is part of the baseline, so it is
  // no change, and it differs from the user's file, so a change to it could only be a conflict.
  static Result<> MakePlaceForView(int to, const std::string& name, v1::CopyEntry& entry) {
    const UniqueFd made = TRY(CreateFile(to, name));
    const struct stat status = TRY(StatusOf(made.get()));
    *entry.mutable_node() = NodeFrom(status);
    entry.set_inode(status.st_ino);
    entry.set_changed_nanos(ChangedNanos(status));
    return {};
  }

  // False if it has to be copied instead.
  bool ShareFile(int from, int to, const std::string& name, v1::CopyEntry& entry) const {
    if (linkat(from, name.c_str(), to, name.c_str(), 0) != 0) return false;
    struct stat status {};
    // The kernel copies up only a file whose owner and group the session's namespace knows.
    if (fstatat(to, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        (status.st_mode & ~0377U) != (S_IFREG | S_IRUSR) || status.st_uid != user_ ||
        status.st_gid != group_) {
      unlinkat(to, name.c_str(), 0);
      return false;
    }
    *entry.mutable_node() = NodeFrom(status);
    return true;
  }

  static Result<> CopyLink(int from, int to, const std::string& name, v1::CopyEntry& entry) {
    Node node = TRY(InspectAt(from, name));
    if (!IsLink(node)) return {};
    if (symlinkat(node.link_target().c_str(), to, name.c_str()) != 0) {
      return FailWithErrno("cannot create a link");
    }
    *entry.mutable_node() = std::move(node);
    return {};
  }

  Result<> CopyFile(int from, int to, const std::string& name, bool keep,
                    v1::CopyEntry& entry) const {
    const UniqueFd source(
        openat(from, name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    if (!source) {
      Failure failure = FailWithErrno("cannot open it");
      return IsOutOfReach(failure.value()) ? Result<>() : std::move(failure);
    }
    Node node = NodeFrom(TRY(StatusOf(source.get())));
    if (!IsFile(node)) return {};
    *entry.mutable_node() = node;
    UniqueFd made;
    if (node.size() <= kSmallFile) {
      const std::string bytes = TRY(ReadAt(source.get(), 0, node.size()));
      made = TRY(CreateFile(to, name));
      TRY(WriteAt(made.get(), 0, bytes));
      if (keep) TRY(request_.contents->Keep(bytes, entry));
    } else {
      made = TRY(DuplicateFile(source.get(), to, name));
      // From the duplicate, which nobody is writing.
      if (keep && node.size() <= kLargestKeptFile) {
        const std::string bytes = TRY(ReadAt(made.get(), 0, node.size()));
        TRY(request_.contents->Keep(bytes, entry));
      }
    }
    TRY(SetModeAndTime(made.get(), PermissionsOf(node), node.modified_nanos()));
    const struct stat status = TRY(StatusOf(made.get()));
    entry.set_inode(status.st_ino);
    entry.set_changed_nanos(ChangedNanos(status));
    return {};
  }

  const SnapshotRequest& request_;
  const std::vector<Folder>& folders_;
  std::vector<std::pair<uint64_t, int64_t>> stamps_;  // each folder's inode and change time
  const Tree& upper_;
  const Tree& lower_;
  const uid_t user_ = getuid();
  const gid_t group_ = getgid();
  std::vector<Batch> batches_;
  size_t total_ = 0;
  std::mutex progress_mutex_;
  size_t done_ = 0;
};

}  // namespace

bool IsObjectDirectory(std::string_view path) {
  const std::string slashed = Cat('/', path, '/');
  const size_t git = slashed.find("/.git/");
  return git != std::string::npos && slashed.find("/objects/", git) != std::string::npos;
}

Result<> TakeSnapshot(const SnapshotRequest& request, v1::CopyBaseline& baseline) {
  TRY(MakeDirectories(request.destination));
  const Tree upper = TRY(Tree::Open(request.destination));
  if (request.lower.empty()) return Snapshot(request, upper, upper).Take(baseline);
  TRY(MakeDirectories(request.lower));
  const Tree lower = TRY(Tree::Open(request.lower));
  return Snapshot(request, upper, lower).Take(baseline);
}

}  // namespace safehouse::copy
