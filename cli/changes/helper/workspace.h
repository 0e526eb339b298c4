#pragma once

#include <google/protobuf/arena.h>

#include <memory>
#include <optional>
#include <string>

#include "cli/changes/helper/contents.h"
#include "cli/changes/helper/store.h"
#include "lib/policy/evaluator.h"
#include "lib/tree/tree.h"

namespace safehouse::copy {

// Fails if the project is gone, or its path now leads through a link.
Result<Tree> OpenProject(const Copy& copy);

// A copy opened for review or apply.
class Workspace {
  // Otherwise allocating and freeing the baseline takes a third of a review.
  google::protobuf::Arena arena_;

 public:
  static Result<std::unique_ptr<Workspace>> Open(const Copy& copy);
  Workspace(Copy opened, Tree opened_tree, UniqueFd contents_file)
      : copy(std::move(opened)), tree(std::move(opened_tree)), contents(std::move(contents_file)) {}

  // The rule that kept the session from writing `path`, described; nothing if it could.
  std::optional<std::string> WhyNotWritable(const std::string& path,
                                            bool is_directory = false) const;
  bool IsWatched(const std::string& path) const;

  // The carried file or the project's, if the bytes were not kept and it still has them.
  std::optional<UniqueFd> OpenUnchangedOriginal(const v1::CopyEntry& entry) const;
  // Nothing if they are no longer to be had, or are more than `limit`.
  Result<std::optional<std::string>> StartingBytes(const v1::CopyEntry& entry, size_t limit) const;

  Copy copy;
  Tree tree;  // the session's side; of an overlay, the upper layer
  Contents contents;
  v1::CopyBaseline& baseline = *v1::CopyBaseline::default_instance().New(&arena_);
  uint32_t generation = 0;

 private:
  std::optional<Tree> project_;
  std::optional<Tree> lower_;
  v1::Policy policy_;
  std::unique_ptr<Evaluator> evaluator_;
};

}  // namespace safehouse::copy
