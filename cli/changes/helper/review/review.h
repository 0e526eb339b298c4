#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/changes/helper/changes.h"

namespace safehouse::copy {

// A ChangeSet sorted for a person to read. It points into that set.
struct Review {
  struct Ignored {
    size_t added = 0;
    size_t changed = 0;
    size_t deleted = 0;
  };

  std::vector<const Change*> shown;
  std::map<std::string, std::string> risks;  // by path
  // By the ignored file or directory, the latter with a slash at its end.
  std::map<std::string, Ignored> folded;
};

// Ignored files are folded, unless they are risky or `unfolds` is set.
Review ArrangeReview(const Workspace& workspace, const ChangeSet& changes, bool unfolds);

// "added", "deleted" or "changed".
std::string_view StatusWord(const Change& change);

// Printable lines on all that a patch cannot say.
struct Remark {
  std::string text;
  bool is_warning = false;
};
std::vector<Remark> RemarksOn(const ChangeSet& changes, const Review& review);

// How the changed file could act outside the sandbox once it is applied; empty if in no way that
// its name gives away. Within an ignored tree, only the top counts: every package has scripts.
std::string RiskOf(const Workspace& workspace, const Change& change);

}  // namespace safehouse::copy
