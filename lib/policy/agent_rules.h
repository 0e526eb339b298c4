#pragma once

#include "lib/policy/layers.h"
#include "safehouse/v1/policy.pb.h"

// What the rules of an agent's module mean beyond their verdicts.
namespace safehouse {

// A bit of FileRule.access. Where mounts allow it, each session gets this folder new and empty.
inline constexpr uint32_t kAccessPrivate = 1U << 16;
// Another. The rule names a file in a folder above the project, which may be somebody else's
// repository. A link there is no part of the user's own set-up.
inline constexpr uint32_t kAccessAboveProject = 1U << 17;

// A deny inside an agent's own folder. It is held as the project's default denies are, by a mask
// in a folder that stays bound whole: agents share SQLite databases there by memory map, and make
// new files beside the denied ones.
inline bool IsAgentDeny(const v1::FileRule& rule) {
  return rule.effect() == v1::FileRule::DENY && rule.layer() == layer::kAgent;
}

}  // namespace safehouse
