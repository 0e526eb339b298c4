#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/result.h"
#include "lib/compiler/team_set.h"
#include "safehouse/v1/compile.pb.h"

namespace safehouse {

// What the daemon remembers of one project's policy file.
struct ProjectHistory {
  std::optional<std::string> approved;
  // Unapproved versions that narrowed a session, oldest first. They hold until the next approval.
  Strings held;

  bool operator==(const ProjectHistory&) const = default;
};

// Remote URLs by the root of their repository.
using RemotesByRoot = std::map<std::string, Strings>;

// The daemon's state, as far as one compilation depends on it.
struct Governance {
  std::vector<std::shared_ptr<const TeamSet>> teams;
  ProjectHistory project;
  // The project's remote URLs as first seen or last approved, since a session can edit them.
  // Only these bring their hosts, and what a team grants to a repository.
  Strings pinned_remotes;
  // What earlier launches saw in the project and the directories around it. These only restrict.
  RemotesByRoot seen_remotes;
  Strings pinned_submodules;  // only ever approved by hand, since .gitmodules travels with commits

  // A session could have written the pinned remotes, so they bring no exception until approved.
  bool remotes_in_doubt = false;
  std::string user{};  // by the account database, which no variable changes
  int64_t today = 0;   // days since 1970, in UTC

  bool operator==(const Governance&) const = default;
};

// Thread-safe. Reads no file but the user's named policies.
Result<v1::CompileResponse> CompilePolicy(const v1::CompileRequest& request,
                                          const Governance& governance = {});

// What the teams' [locked] and [trial] tables together would add to `enforced`. See Policy.trial.
v1::Policy CompileTrial(const v1::CompileRequest& request, const Governance& governance,
                        const v1::Policy& enforced);

}  // namespace safehouse
