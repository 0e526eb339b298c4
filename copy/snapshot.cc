#include "copy/snapshot.h"

#include <mutex>

#include "common/paths.h"
#include "copy/files/bytes.h"
#include "copy/files/parallel.h"
#include "copy/files/system.h"
#include "copy/git/copied_repository.h"
#include "copy/git/ignore_rules.h"
#include "core/rules.h"
#include "core/secret_content.h"

namespace safehouse::copy {
namespace {

constexpr size_t kBatchSize = 256;
// Up to here, one read serves both the copy and the kept bytes, and beats a clone.
constexpr uint64_t kSmallFile = uint64_t{16} << 10;

// Files and links of one directory.
struct Batch {
  std::string directory;
  bool keeps_contents = false;
  std::vector<DirectoryEntry> names;
  std::vector<v1::CopyEntry> entries;
};

// What vanished meanwhile, or is closed to the user too, is left out.
bool IsOutOfReach(const Error& error) {
  return IsAbsence(error) || error.system_code == EACCES || error.system_code == EPERM;
}

class Snapshot {
 public:
  Snapshot(const SnapshotRequest& request, Tree source, Tree destination)
      : request_(request),
        source_(std::move(source)),
        destination_(std::move(destination)),
        ignore_rules_(source_.path()) {}

  Result<> Take(v1::CopyBaseline& baseline) {
    TRY(LayOut("", source_.fd(), destination_.fd(), request_.contents != nullptr));
    TRY(ForEachInParallel(batches_.size(),
                          [&](size_t index) { return CopyBatch(batches_[index]); }));
    for (auto entry = directories_.rbegin(); entry != directories_.rend(); ++entry) {
      const UniqueFd directory = TRY(destination_.OpenDirectory(entry->path()));
      TRY(SetModeAndTime(directory.get(), PermissionsOf(entry->node()),
                         entry->node().modified_nanos()));
    }
    for (v1::CopyEntry& entry : directories_) {
      if (entry.path().empty() || IsObjectDirectory(entry.path())) continue;
      *baseline.add_entries() = std::move(entry);
    }
    for (Batch& batch : batches_) {
      if (IsObjectDirectory(batch.directory)) continue;
      for (v1::CopyEntry& entry : batch.entries) *baseline.add_entries() = std::move(entry);
    }
    return {};
  }

 private:
  bool MayHoldReadable(const std::string& absolute) const {
    if (Contains(request_.skipped, absolute)) return false;
    if (request_.evaluator.CanRead(absolute)) return true;
    const v1::FileRule* deny = request_.evaluator.Decide(v1::ACCESS_READ, absolute).rule;
    const auto& rules = request_.evaluator.rules();
    return std::any_of(rules.begin(), rules.end(), [&](const v1::FileRule* rule) {
      const bool prevails = deny == nullptr || deny->only_itself() || Reopens(*rule, *deny);
      return Allows(*rule, v1::ACCESS_READ) && prevails &&
             (MayStartBelow(*rule, absolute) || Covers(*rule, absolute));
    });
  }

  // Makes the directories first, so that the progress bar knows its total.
  Result<> LayOut(const std::string& path, int from, int to, bool keeps_contents) {
    v1::CopyEntry& own = directories_.emplace_back();
    own.set_path(path);
    *own.mutable_node() = NodeFrom(TRY(StatusOf(from)));
    std::vector<DirectoryEntry> children = TRY(ListAt(from));
    const auto files = std::partition(children.begin(), children.end(),
                                      [](const auto& child) { return child.type == S_IFDIR; });
    for (auto file = files; file != children.end(); ++file) {
      if (static_cast<size_t>(file - files) % kBatchSize == 0) {
        batches_.push_back({path, keeps_contents, {}, {}});
      }
      batches_.back().names.push_back(std::move(*file));
      ++total_;
    }
    for (auto child = children.begin(); child != files; ++child) {
      const std::string below = ChildPath(path, child->name);
      if (below.size() > kLongestPath || !MayHoldReadable(JoinPath(source_.path(), below)))
        continue;
      const Result<UniqueFd> opened = source_.OpenDirectory(below);
      if (!opened && IsOutOfReach(opened.error())) continue;
      if (!opened) return Failure(opened.error());
      if (faccessat(opened->get(), ".", X_OK, 0) != 0) continue;
      if (mkdirat(to, child->name.c_str(), 0700) != 0) return FailWithErrno("cannot copy", below);
      const UniqueFd made = TRY(destination_.OpenDirectory(below));
      TRY(LayOut(below, opened->get(), made.get(),
                 keeps_contents && !IsGitPath(child->name) &&
                     ignore_rules_.IgnoredRoot(below, true).empty()));
    }
    return {};
  }

  Result<> CopyBatch(Batch& batch) {
    const Result<UniqueFd> from = source_.OpenDirectory(batch.directory);
    if (!from) return IsOutOfReach(from.error()) ? Result<>() : Failure(from.error());
    const UniqueFd to = TRY(destination_.OpenDirectory(batch.directory));
    for (const DirectoryEntry& child : batch.names) {
      v1::CopyEntry entry;
      entry.set_path(ChildPath(batch.directory, child.name));
      const std::string absolute = JoinPath(source_.path(), entry.path());
      if (entry.path().size() > kLongestPath || !request_.evaluator.CanRead(absolute)) continue;
      Result<> copied;
      if (child.type == S_IFLNK) {
        copied = CopyLink(from->get(), to.get(), child.name, entry);
      } else if (child.type == S_IFREG &&
                 (request_.evaluator.FindContentRule(absolute) == nullptr ||
                  !FileHoldsSecret(from->get(), child.name))) {
        copied = CopyFile(from->get(), to.get(), child.name, batch.keeps_contents, entry);
      }
      TRY(Explained(std::move(copied), "cannot copy", absolute));
      if (Exists(entry.node())) batch.entries.push_back(std::move(entry));
    }
    const std::lock_guard lock(progress_mutex_);
    done_ += batch.names.size();
    if (request_.progress) request_.progress(done_, total_);
    return {};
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
  Tree source_;
  Tree destination_;
  IgnoreRules ignore_rules_;
  std::vector<v1::CopyEntry> directories_;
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
  TRY(MakeDirectories(request.root.copy()));
  Tree source = TRY(Tree::Open(request.root.original()));
  Tree destination = TRY(Tree::Open(request.root.copy()));
  return Snapshot(request, std::move(source), std::move(destination)).Take(baseline);
}

}  // namespace safehouse::copy
