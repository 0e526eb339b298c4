
#include "cli/changes/helper/apply.h"
#include "cli/changes/helper/caches.h"
#include "cli/changes/helper/git/library.h"
#include "lib/base/clock.h"
#include "lib/tree/bytes.h"

namespace safehouse::copy {
namespace {

class Resolver {
 public:
  Resolver(const Workspace& workspace, const Tree& project, const Change& change, Node current)
      : workspace_(workspace),
        project_(project),
        change_(change),
        base_(change.before()),
        theirs_(change.after()),
        ours_(std::move(current)) {}

  Result<Resolution> Resolve() const {
    if (IsFile(ours_) && IsFile(theirs_)) return ResolveFiles();
    if (LooksSame(ours_, theirs_)) return Settled();
    if (IsDirectory(ours_) && IsDirectory(theirs_))
      return IsDirectory(base_) ? Take(theirs_) : Settled();
    const bool is_untouched =
        IsFile(ours_) && IsFile(base_)
            ? TRY(HasStartingBytes())
            : LooksSame(ours_, base_) || (IsDirectory(ours_) && IsDirectory(base_));
    return is_untouched ? Take(theirs_) : Conflicting(DescribeClash());
  }

 private:
  Result<Resolution> ResolveFiles() const {
    // A mode is merged apart from the bytes.
    Node wanted = theirs_;
    if (theirs_.mode() == base_.mode()) wanted.set_mode(ours_.mode());
    if (TRY(SidesHaveSameBytes())) return wanted.mode() == ours_.mode() ? Settled() : Take(wanted);
    if (!IsFile(base_)) return Conflicting(DescribeClash());
    if (TRY(HasStartingBytes())) return Take(wanted);
    if (!change_.start->is_kept() || std::max(ours_.size(), theirs_.size()) > kLargestKeptFile) {
      return Conflicting("both changed it, and an ignored or large file is not merged");
    }
    const std::string base = TRY(workspace_.contents.Read(*change_.start));
    const std::string ours = TRY(project_.Read(change_.path, kLargestKeptFile));
    const std::string theirs = TRY(workspace_.tree.Read(change_.path, kLargestKeptFile));
    std::optional<std::string> merged = theirs == base ? ours : MergeText(base, ours, theirs);
    if (!merged) return Conflicting("both changed it, and the changes do not merge");
    Resolution resolution = Take(wanted, std::move(merged));
    resolution.is_merge = true;
    return resolution;
  }

  Result<bool> SidesHaveSameBytes() const {
    if (ours_.size() != theirs_.size()) return false;
    const UniqueFd ours = TRY(project_.OpenRegular(change_.path));
    const UniqueFd theirs = TRY(workspace_.tree.OpenRegular(change_.path));
    return HaveSameBytes(ours.get(), theirs.get());
  }

  Result<bool> HasStartingBytes() const {
    if (ours_.size() != base_.size()) return false;
    if (!change_.start->is_kept()) return ours_.modified_nanos() == base_.modified_nanos();
    const std::string kept = TRY(workspace_.contents.Read(*change_.start));
    return kept == TRY(project_.Read(change_.path, kLargestKeptFile));
  }

  std::string DescribeClash() const {
    if (!Exists(base_)) return "both added it, differently";
    if (!Exists(ours_)) return "you deleted it, and the session changed it";
    return Exists(theirs_) ? "both changed it" : "you changed it, and the session deleted it";
  }

  Resolution Settled() const { return {.current = ours_}; }
  Resolution Conflicting(std::string reason) const {
    if (IsInCache(change_.path, !change_.ignored_root.empty())) return Settled();
    return {.conflict = std::move(reason), .current = ours_};
  }

  Resolution Take(const Node& wanted, std::optional<std::string> bytes = std::nullopt) const {
    Edit edit{.bytes = std::move(bytes), .source_path = change_.path};
    edit.record.set_path(change_.path);
    *edit.record.mutable_before() = ours_;
    *edit.record.mutable_after() = wanted;
    // Sources become newer than anything built from the old ones, here or in the copy.
    if (Exists(wanted) && change_.ignored_root.empty()) {
      edit.record.mutable_after()->set_modified_nanos(NowMicros() * 1000);
    }
    return {.edit = std::move(edit), .current = ours_};
  }

  const Workspace& workspace_;
  const Tree& project_;
  const Change& change_;
  const Node& base_;
  const Node& theirs_;
  Node ours_;
};

}  // namespace

Result<Resolution> ResolveChange(const Workspace& workspace, ProjectView& project,
                                 const Change& change) {
  return Resolver(workspace, project.tree(), change, TRY(project.Inspect(change.path))).Resolve();
}

}  // namespace safehouse::copy
