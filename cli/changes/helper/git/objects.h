#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/changes/helper/git/library.h"
#include "lib/tree/tree.h"

namespace safehouse::copy {

// The objects that a session made, on their way into the user's repository. Each is checked
// against its id as it is read. No session may be running on the copy.
class IncomingObjects {
 public:
  static Result<IncomingObjects> Open(const v1::CopyInfo& info,
                                      const v1::CopyRepository& repository);

  // The user's repository, seeing the copy's objects as well.
  git_repository* combined() const { return combined_.get(); }

  // Adds what `tip` needs and the user lacks. Fails, adding nothing, if any of it is missing,
  // malformed, or a tree that git would refuse to check out.
  Result<> Want(const std::string& tip, bool must_be_commit);

  // Writes each object after those that it refers to, so that stopping midway breaks nothing.
  Result<> Transfer() const;

 private:
  struct Reference {
    git_oid id;
    git_object_t type;
  };

  IncomingObjects(GitPointer<git_repository> combined, GitPointer<git_odb> source,
                  GitPointer<git_odb> destination)
      : combined_(std::move(combined)),
        source_(std::move(source)),
        destination_(std::move(destination)) {}

  Result<> CheckHeader(const Reference& object) const;
  Result<std::vector<Reference>> ReferencesOf(const Reference& object) const;

  GitPointer<git_repository> combined_;
  GitPointer<git_odb> source_;
  GitPointer<git_odb> destination_;
  std::vector<git_oid> wanted_;
  std::set<std::string> wanted_ids_;
};

}  // namespace safehouse::copy
