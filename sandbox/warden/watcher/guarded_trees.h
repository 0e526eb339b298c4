#pragma once

#include <map>
#include <set>
#include <string>

#include "sandbox/warden/session.h"

namespace safehouse {

// The granted trees in which a rule closes something. Rules go by path, and a session keeps its
// hold on a tree that the host moves, so they would no longer apply there. Such a move ends the
// session.
class GuardedTrees {
 public:
  explicit GuardedTrees(Session& session);

  // On the host: the trees, and the folders above them. Call Check when one of these is renamed.
  std::set<std::string> Folders() const;
  void Check() const;

 private:
  struct Tree {
    uint64_t inode = 0;  // at the launch
    UniqueFd opened;
  };

  Session& session_;
  std::map<std::string, Tree> trees_;
};

}  // namespace safehouse
