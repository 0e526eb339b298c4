#pragma once

#include <string>
#include <string_view>

#include "lib/base/json.h"
#include "lib/policy/evaluator.h"
#include "safehouse/v1/events.pb.h"

// Chooses the one fix that a denial offers. Throughout, `session` is the id that the fix's command
// names, or empty.
namespace safehouse {

// The fix for all that lies between the workdir and the root of its repository.
inline constexpr std::string_view kRepositoryFix = "run with --repo";

struct PathGrant {
  v1::Access access;
  std::string path;
  bool is_folder = false;  // false if that is not known
};

// The options that end a fix's `safehouse allow`.
std::string WhereToGrant(std::string_view session, bool is_live, std::string_view grants_file);

// False for a folder that holds a secret, the project, or the targets of the user's dotfile links.
bool IsOneTools(const Evaluator& evaluator, const std::string& folder);

// True for a folder such as ~/.cache, in which each tool keeps one of its own.
bool HoldsToolFolders(std::string_view path, std::string_view home);

// The grant that is enough for `access` to `path`: the tool's own folder, such as ~/.cache/TOOL, if
// the path lies in one, and otherwise the path alone.
PathGrant GrantThatSuffices(const Evaluator& evaluator, v1::Access access, std::string_view path);

// Each of these three sets the fix of `denial`, and its feature and cost if it has them.

// For the denial's operation and target. It must already say whether it is sensitive.
void SuggestFileFix(const Evaluator& evaluator, std::string_view session, v1::Denial& denial);

// For a target that the policy does not refuse, but which the session's mounts leave out.
void SuggestShowing(const Evaluator& evaluator, std::string_view session, v1::Denial& denial);

// Names `feature`, or the team that forbids it.
void SuggestFeature(const v1::Policy& policy, std::string_view feature, std::string_view session,
                    v1::Denial& denial);

// Adds `fix`, and the parts of it that a program can act on.
void AddFixToJson(const v1::Denial& denial, JsonObject& json);

}  // namespace safehouse
